"""From a genome to a network: one forward pass, and what holds its tensors on each back end."""
