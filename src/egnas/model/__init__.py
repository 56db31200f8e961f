"""The delivered model: its members, its file, its predictions and their scores."""
