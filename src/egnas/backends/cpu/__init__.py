"""The operations on Numba kernels, each with its own backward pass."""
