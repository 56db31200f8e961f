"""The one search loop, which joins a strategy to an executor."""
