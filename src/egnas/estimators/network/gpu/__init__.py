"""Training on a GPU, in epochs that never wait for the host."""
