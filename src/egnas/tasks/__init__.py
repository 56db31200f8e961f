"""What there is to predict."""
