"""A search from data to delivered model. `search.py` tells the story."""
