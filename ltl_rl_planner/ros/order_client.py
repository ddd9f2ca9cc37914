"""`ltl-rl order`: send an order, and print its progress."""

import sys
import time
from typing import Any

import rclpy
from ltl_rl_msgs.action import Order
from rclpy.action import ActionClient
from rclpy.signals import SignalHandlerOptions

from ..driving.orders import MET, REFUSED
from ..errors import InputError
from .launch.deadline import exit_within
from .launch.lifetime import on_endings

_PATIENCE = 10.0  # Seconds for the trainer to be found.
_DISCOVERY = 0.5  # Seconds for it to find this node in turn. Until then DDS drops its replies.


def send_order(formula: str, namespace: str) -> int:
    """Ctrl-C cancels the order. The exit code is 0 if it is met, and 1 if it is dropped."""
    endings: list[int] = []
    on_endings(lambda number, _: endings.append(number))
    rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
    try:
        node = rclpy.create_node(f"order_client_{time.time_ns()}", namespace=f"/{namespace.strip('/')}")
    except rclpy.exceptions.InvalidNamespaceException:
        raise InputError(f"--namespace: '{namespace}' cannot be a ROS namespace") from None
    client, deadline = ActionClient(node, Order, "order"), time.monotonic() + _PATIENCE
    while not client.wait_for_server(0.1) and not endings:
        if time.monotonic() > deadline:
            raise InputError(
                f"no trainer answers at {node.resolve_service_name('order')}. Orders need one, so launch without "
                "`policy`. For a simulation, give --namespace simulation"
            )
    time.sleep(_DISCOVERY)
    if endings:
        return 128 + endings[0]

    def result_of(future: Any, handle: Any = None) -> Any:
        while not future.done():
            rclpy.spin_once(node, timeout_sec=0.05)
            if handle and endings:
                handle.cancel_goal_async()
                handle = None
            if not client.server_is_ready() or len(endings) > 1:
                sys.exit("error: no result came. The robot may still be on this order; call `pause` to stop it")
        return future.result()

    sent = client.send_goal_async(Order.Goal(formula=formula), lambda each: print(each.feedback.activity, flush=True))
    result = result_of((handle := result_of(sent)).get_result_async(), handle).result
    code = 0 if result.outcome == MET else 128 + endings[0] if endings else 1
    if result.outcome == REFUSED:
        raise InputError(f"the order is refused: {result.reason}")
    print(f"The order is {result.outcome}" + (f": {result.reason}." if result.reason else "."), flush=True)
    exit_within(2, code)  # Fast DDS can hang in its teardown.
    return code
