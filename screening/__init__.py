"""Glaucoma screening of fundus photographs, from PACS to PDF. docs/analysis.md shows the Python API."""
