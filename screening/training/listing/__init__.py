"""`screening manifest`: from folders of pictures and masks to a manifest."""
