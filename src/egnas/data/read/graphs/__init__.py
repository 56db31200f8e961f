"""Readers for which each example is a whole graph."""
