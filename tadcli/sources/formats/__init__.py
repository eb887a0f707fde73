"""File formats: from bytes to rows and JSON objects."""
