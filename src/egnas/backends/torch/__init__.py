"""The operations in PyTorch: the plain reference, and Triton kernels for a GPU."""
