"""What a job fits."""
