"""The network on the CPU kernels, with hand-written backward passes and no PyTorch."""
