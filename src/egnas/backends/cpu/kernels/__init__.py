"""Serial Numba kernels on plain float32 arrays."""
