"""Reports: one document model, and one writer for each file type."""
