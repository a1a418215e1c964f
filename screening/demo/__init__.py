"""A whole night against a built-in PACS, with made-up patients."""
