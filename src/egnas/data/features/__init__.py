"""From columns, matrices and structure to the numbers that a model takes."""
