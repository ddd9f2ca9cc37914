"""A real robot's nodes on a map, round the simulated base, with the test as its camera, button and operator."""

import math
import signal
import time

import shapely
from geometry_msgs.msg import PoseStamped, TwistStamped
from ltl_rl_msgs.msg import Status
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter
from std_msgs.msg import Bool
from std_srvs.srv import Trigger
from testkit.flats import write_site
from testkit.ros_graph import LATCHED, wait_for

from ltl_rl_planner import train

PLACES = {"kitchen": shapely.box(1.6, 0.5, 2.4, 1.3), "desk": shapely.box(3.4, 1.7, 4.2, 2.5)}
JOB = "F(loaded & F(photo & F desk))"
ACTIONS = {"loaded": {"at": "kitchen", "until": "button"}, "photo": {"at": "kitchen", "service": "take_photo"}}
FAST = {"max_speed": 0.8, "max_turn_rate": 2.5, "max_acceleration": 1.5, "max_turn_acceleration": 8.0}
DRIVING = "labeller", "planner", "driver"


class Desk:
    """The job's button and camera. The first photo fails. `events` has what happened, each with the true position."""

    def __init__(self, graph, position):
        self.events, self._position = [], position
        self.statuses = graph.listen(Status, "/status", LATCHED)
        self._button, self._due = graph.probe.create_publisher(Bool, "/button", 10), None
        graph.probe.create_service(Trigger, "/take_photo", self._take_photo)
        graph.probe.create_timer(0.05, self._press)

    @property
    def names(self):
        return [name for name, _ in self.events]

    def _press(self):
        """Once each time that the robot begins to wait. A dead robot's last status is no new request."""
        if not (self.statuses and self.statuses[-1].activity.startswith("waiting for button")):
            self._due = None
        elif self._due is None:
            self._due = time.monotonic() + 1
        elif time.monotonic() > self._due and self._button.get_subscription_count():
            self._button.publish(Bool(data=True))
            self._due = math.inf
            self.events.append(("press", self._position()))

    def _take_photo(self, request, reply):
        reply.success, reply.message = "failure" in self.names, "the lens cap is on"
        self.events.append(("photo" if reply.success else "failure", self._position()))
        time.sleep(0.4)
        return reply


class JobRig:
    def __init__(self, graph, formula=JOB, actions=ACTIONS, trains=False):
        self.graph, folder = graph, graph.folder
        robot = FAST | {"pose_source": "pose"}
        keys = {"world": {"execution_probability": 0.95}, "actions": actions, "robot": robot}
        self.task = write_site(folder, shapely.box(0, 0, 5, 3), (0.8, 0.9), PLACES, formula, **keys)
        self.arguments, self.roles = (
            [f"--task={self.task}", "--mode=robot"],
            DRIVING + ("gridworld", "trainer") * trains,
        )
        if not trains:
            train(self.task).policy.save(folder / "policy.npz")
            self.arguments.append(f"--policy={folder / 'policy.npz'}")
        self.statuses, self.truth = graph.listen(Status, "/status", LATCHED), graph.listen(PoseStamped, "/true_pose")
        self._brake = graph.probe.create_publisher(TwistStamped, "/cmd_vel", 10)
        graph.node("base_simulator", *self.arguments)
        self.launch()

    @property
    def position(self):
        return (point := self.truth[-1].pose.position).x, point.y

    @property
    def track(self):
        return shapely.LineString([(each.pose.position.x, each.pose.position.y) for each in self.truth])

    def launch(self):
        self.nodes = {name: self.graph.node(name, *self.arguments) for name in self.roles}

    def command(self, name):
        return self.graph.call(Trigger, f"/{name}")

    def start(self):
        wait_for(lambda: self.command("start").success)

    def set(self, key, value):
        request = SetParameters.Request(parameters=[Parameter(key, value=value).to_parameter_msg()])
        return self.graph.call(SetParameters, "/planner/set_parameters", request).results[0]

    def power_cut(self):
        """Every node dies at once, and the base stops. It gives the next planner's status, once that can start."""
        for process in self.nodes.values():
            process.send_signal(signal.SIGKILL)
        self._brake.publish(TwistStamped())
        for process in self.nodes.values():
            process.wait()
        old = self.statuses[-1].planner
        self.launch()
        return self.statuses.until(lambda status: status.planner != old and "`" in status.reason)


def job_with_a_power_cut(graph, seconds):
    """The cut comes so long after `start`. It gives the status before and after it."""
    rig = JobRig(graph)
    desk = Desk(graph, lambda: rig.position)
    rig.start()
    time.sleep(seconds)
    before = rig.statuses[-1]
    after = rig.power_cut()
    # A person knows whether the action that was cut off did finish.
    if any(
        f"'{act}' was cut off" in after.reason and event in desk.names
        for act, event in [("photo", "photo"), ("loaded", "press")]
    ):
        assert rig.command("skip").success
    rig.start()
    rig.statuses.until(lambda status: status.state == "done")
    assert desk.names == ["press", "failure", "photo"]
    assert all(PLACES["kitchen"].contains(shapely.Point(position)) for _, position in desk.events)
    assert PLACES["desk"].contains(shapely.Point(rig.position))
    return before, after
