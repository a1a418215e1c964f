"""Decoding, and crop and polar geometry."""
