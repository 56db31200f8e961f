"""Trees and perceptrons on a table of graph features."""
