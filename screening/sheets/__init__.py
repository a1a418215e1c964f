"""Tables that people keep in a spreadsheet: manifests, and clinics' diagnoses."""
