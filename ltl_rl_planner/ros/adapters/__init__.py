"""Between ROS's topics, services and actions, and the plain classes that know no ROS."""
