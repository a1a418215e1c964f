"""What a site can set in screening.toml."""
