"""Looking after a site: demo, doctor and status."""
