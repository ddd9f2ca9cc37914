"""The driver's own work: what the lidar shows, where the robot is, and the way along a route. pilot.py joins them."""
