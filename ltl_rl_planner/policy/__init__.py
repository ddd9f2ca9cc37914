"""What a robot runs, and its file. It needs NumPy alone."""
