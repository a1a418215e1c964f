"""A screening programme as a whole: its clinic's diagnoses, the audit, and the choice of thresholds."""
