"""Glaucoma screening of fundus photographs, from PACS to PDF."""
