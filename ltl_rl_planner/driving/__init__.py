"""From poses to letters, letters to moves and moves to velocities, and when to stop. No ROS here."""
