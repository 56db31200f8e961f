"""Python's garbage collector, in the processes that are egnas's own."""

# Allocations between two collections. With Python's 700, they take a sixth of the imports' time.
RARE_COLLECTIONS = 100_000
