"""Reproducing the two papers: their examples and losses, and scoring by their protocols."""
