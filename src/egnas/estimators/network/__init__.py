"""A graph network: how it is trained and run on each back end."""
