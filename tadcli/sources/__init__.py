"""Files and platforms in, clean records out."""
