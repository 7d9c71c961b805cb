"""A vendor's results, from tables or DICOM CAD reports, as a scorer of one collection."""
