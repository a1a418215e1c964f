"""Archives that speak the classic DICOM network protocol."""
