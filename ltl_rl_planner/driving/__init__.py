"""From poses to observations, observations to actions and actions to velocities, and when to stop. No ROS here."""
