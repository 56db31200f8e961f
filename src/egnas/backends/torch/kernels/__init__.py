"""Triton kernels. One program sums each output, in a fixed order, so none needs atomics."""
