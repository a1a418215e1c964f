"""Looking after a site: what the commands do, apart from the nightly job, the demo and the bench."""
