"""Any other table or JSON: which column holds what, and how its cells are read."""
