"""The only user of ROS: nodes, their adapters to topics and services, and how they are launched."""
