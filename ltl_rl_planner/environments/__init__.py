"""To and from Gymnasium, which is an optional dependency."""
