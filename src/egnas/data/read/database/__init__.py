"""Several tables that refer to each other."""
