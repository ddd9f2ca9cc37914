"""A patrol in Gazebo, for a ROS install that has no ros_gz_bridge."""
