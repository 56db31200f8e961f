"""What a model reads of whole graphs."""
