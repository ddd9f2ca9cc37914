"""A bare rclpy node that answers each pose with an action: the least that a planner could take."""

import contextlib

import rclpy
from geometry_msgs.msg import PoseStamped
from ltl_rl_msgs.msg import Action
from rclpy.executors import ExternalShutdownException

rclpy.init()
node = rclpy.create_node("echo")
actions = node.create_publisher(Action, "action", 10)
node.create_subscription(PoseStamped, "pose", lambda pose: actions.publish(Action(move=int(pose.pose.position.z))), 100)
with contextlib.suppress(KeyboardInterrupt, ExternalShutdownException):
    rclpy.spin(node)
