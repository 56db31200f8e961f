"""Links: the kinds of node, the pairs that a search learns from, and their features."""
