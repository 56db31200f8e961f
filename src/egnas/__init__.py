"""Evolutionary search for graph neural networks."""
