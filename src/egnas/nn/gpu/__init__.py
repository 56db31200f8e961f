"""The network on the Triton kernels and PyTorch's autograd."""
