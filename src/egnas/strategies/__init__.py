"""What to train next. Pure logic: no tensors, files, clocks or worker counts."""
