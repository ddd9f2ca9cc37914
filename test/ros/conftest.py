import pytest

pytest.importorskip("rclpy", reason="ROS 2 is not installed")
if not hasattr(pytest.importorskip("ltl_rl_msgs.msg"), "Labels"):
    pytest.skip("ltl_rl_msgs is not built", allow_module_level=True)
