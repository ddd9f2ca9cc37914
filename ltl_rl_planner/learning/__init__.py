"""From samples to a policy. Nothing here sees the true probabilities."""
