"""The delivered model: its members, its file and its predictions."""
