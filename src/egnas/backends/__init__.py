"""The operations that a network is made of, on the CPU kernels, in PyTorch, or only counted."""
