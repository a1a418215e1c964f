"""Photographs in, eye results out."""
