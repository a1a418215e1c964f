"""Archives that speak DICOMweb."""
