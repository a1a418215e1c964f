"""A folder of DICOM files as an archive, for cameras that export to a share."""
