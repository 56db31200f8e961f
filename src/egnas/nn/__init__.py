"""The networks that genomes describe: in plain PyTorch, and on the CPU kernels."""
