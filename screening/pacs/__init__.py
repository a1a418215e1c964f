"""Archives, and the DICOM objects that go back to them."""
