"""Every key of a task file, with its default. docs/task-file.md explains them."""

import math
import re
from collections.abc import Collection
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from ..registry import LEARNERS, OBJECTIVES
from ..storage.yaml_text import parse_yaml
from ..world.layout import NAME

MAX_SIGNALS = 6
_OWN_TOPICS = {
    "pose",
    "labels",
    "action",
    "status",
    "policy",
    "active_policy",
    "verdict",
    "health",
    "blocked",
    "markers",
    "grid",
    "route",
    "matched_pose",
}


def _name(text: str) -> str:
    if not re.fullmatch(NAME, text):
        raise ValueError(f"'{text}' cannot be a label. Use letters, digits and '_', with no digit first")
    return text


def _topic(text: str) -> str:
    if text and not re.fullmatch(r"/?[A-Za-z_]\w*(/[A-Za-z_]\w*)*", text, re.ASCII):
        raise ValueError(f"'{text}' cannot be a ROS topic. Use ASCII letters, digits and '_', in parts split by '/'")
    if text.removeprefix("/") in _OWN_TOPICS:
        raise ValueError(f"the nodes use '{text}' themselves. Remap that topic at its source, and name it here")
    return text


def _corners(numbers: tuple[float, ...]) -> tuple[float, ...]:
    if len(numbers) % 2 or len(numbers) < 6:
        raise ValueError("give three corners or more, as [x1, y1, x2, y2, x3, y3]")
    return numbers


def _point(value: Any) -> Any:
    """RViz prints a point with its z, as a list or as `x: ..., y: ..., z: ...`."""
    if isinstance(value, dict) and value.keys() - {"z"} == {"x", "y"}:
        return [value["x"], value["y"]]
    return value[:2] if isinstance(value, list) and len(value) == 3 else value


def _flatten(value: Any) -> Any:
    """Corners may be nested, and in a string, as Nav2 has its footprints."""
    if isinstance(value, str) and value.lstrip().startswith("["):
        value = parse_yaml(value)
    if isinstance(value, list):
        corners = list(map(_point, value))
        if all(isinstance(corner, list) and len(corner) == 2 for corner in corners):
            return [number for corner in corners for number in corner]
    return value


def _rows(value: Any) -> Any:
    nested = isinstance(value, list) and all(isinstance(row, list) for row in value)
    return [number for row in value for number in row] if nested else value


def _discs(numbers: tuple[float, ...]) -> tuple[float, ...]:
    if len(numbers) % 3:
        raise ValueError("give x, y and a radius for each")
    return numbers


def _whole(value: Any) -> Any:
    return float(value) if isinstance(value, str) and re.fullmatch(r"\d+(\.\d*)?[eE]\+?\d\d?", value) else value


def _recording(text: str) -> str:
    if text and not text.lower().endswith(".npz"):
        raise ValueError("name a file that ends in .npz, or leave the key out")
    return text


def _auto(value: Any) -> Any:
    return None if isinstance(value, str) and value.strip().lower() == "auto" else value


def _lines(value: Any) -> Any:
    return value.strip().splitlines() if isinstance(value, str) else value


def _one_of(names: Collection[str]) -> AfterValidator:
    def check(name: str) -> str:
        if name not in names:
            raise ValueError(f"it should be one of {', '.join(map(repr, names))}, but it is {name[:60]!r}")
        return name

    return AfterValidator(check)


AnyCase = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)
Name = Annotated[str, AfterValidator(_name)]
Topic = Annotated[str, AfterValidator(_topic)]
Positive = Annotated[float, Field(gt=0, le=1e6)]
Metres = Annotated[float, Field(ge=-1e7, le=1e7)]
Probability = Annotated[float, Field(ge=0, le=1)]
Count = Annotated[int, Field(ge=1, le=10**13), BeforeValidator(_whole)]
Reward = Annotated[float, Field(ge=-1e9, le=1e9)]
Units = Annotated[int, Field(ge=8, le=4096)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _null_is_unset(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        optional = {name for name, field in cls.model_fields.items() if field.default is None}
        return {
            key: None if key in optional and isinstance(value, str) and not value else value
            for key, value in given.items()
        }

    def _require_one(self, first: str, second: str) -> None:
        if bool(getattr(self, first)) == bool(getattr(self, second)):
            raise ValueError(f"give either `{first}` or `{second}`, and only one of them")


class WorldSettings(Section):
    layout: Annotated[tuple[str, ...], BeforeValidator(_lines)] = ()
    map: str = ""
    start_cell: tuple[int, int] | None = None
    start_position: Annotated[tuple[Metres, Metres] | None, BeforeValidator(_point)] = None
    cell_size: Annotated[Annotated[float, Field(ge=0.001, le=1000)] | None, BeforeValidator(_auto)] = None
    robot_radius: Annotated[float, Field(ge=0, le=10)] = 0.22
    execution_probability: Annotated[float, Field(gt=0, le=1)] = 0.7
    slip: Annotated[Literal["others", "sideways"], AnyCase] = "others"
    slip_from: str = ""
    can_stay: bool = True

    @property
    def fixed_cell_size(self) -> float | None:
        """None where it is chosen to fit the robot. A layout and a `start_cell` need cells known beforehand."""
        return self.cell_size or (0.5 if self.layout or self.start_cell else None)

    @model_validator(mode="after")
    def _complete(self) -> "WorldSettings":
        self._require_one("layout", "map")
        self._require_one("start_cell", "start_position")
        return self


class RegionSettings(Section):
    polygon: Annotated[tuple[Metres, ...], BeforeValidator(_flatten), AfterValidator(_corners)] = ()
    mask: str = ""

    @model_validator(mode="after")
    def _complete(self) -> "RegionSettings":
        self._require_one("polygon", "mask")
        return self


class SignalSettings(Section):
    # In simulation:
    on_probability: Probability = 0.01
    off_probability: Probability = 0.2
    clears_at: str = ""
    # On a robot:
    topic: Topic = ""
    type: Annotated[Literal["bool", "battery"], AnyCase] = "bool"
    on_below: Probability = 0.2
    off_above: Probability = 0.8
    full_scale: Positive | None = None
    latched: bool = False
    timeout: Positive | None = None

    @property
    def patience(self) -> float:
        """The timeout. A latched topic speaks only on a change, and some bases report their battery rarely."""
        return self.timeout or (math.inf if self.latched else 60.0 if self.type == "battery" else 5.0)

    @model_validator(mode="after")
    def _ordered(self) -> "SignalSettings":
        if self.off_above < self.on_below:
            raise ValueError("`off_above` must be at least `on_below`")
        return self


class RewardSettings(Section):
    """Equation (9) and its values in section 5, for `objective: paper`."""

    accepting: Reward = -1.0
    rejecting: Reward = -10.0
    deadlock: Reward = -100.0
    other: Reward = -2.0
    discount: Annotated[float, Field(gt=0, le=0.9999)] = 0.99

    @model_validator(mode="after")
    def _ordered(self) -> "RewardSettings":
        if not self.deadlock < self.rejecting <= self.other < self.accepting:
            raise ValueError("they must rise in the order deadlock, rejecting, other, accepting")
        return self


class PrintedSettings(Section):
    """Algorithm 1 to the letter, for `learner: reduced_variance`. The paper gives none of these values."""

    enabled: bool = False
    transitions: Count = 1000
    episode_steps: Count = 100
    epsilon: Probability = 0.5
    probabilities: tuple[Positive, ...] = ()
    growing_batch: bool = False
    steps: Count = 5000
    target_period: Count = 100
    primal_step: Positive = 1e-9
    dual_step: Positive = 1e-3

    @model_validator(mode="after")
    def _one_for_each(self) -> "PrintedSettings":
        if self.probabilities and len(self.probabilities) != self.transitions:
            raise ValueError("give as many `probabilities` as `transitions`")
        return self


class TrainingSettings(Section):
    seed: Annotated[int, Field(ge=0, lt=2**63)] = 0
    device: Annotated[str, AnyCase] = "auto"
    sample_budget: Count | None = None
    max_passes: Count = 10_000
    hidden_units: tuple[Units, Units] = (400, 300)
    target_backups: Annotated[int, Field(ge=1, le=10**6)] | None = None
    printed: PrintedSettings = Field(default_factory=PrintedSettings)


class RobotSettings(Section):
    pose_source: Annotated[Literal["tf", "pose", "pose_with_covariance", "odometry"], AnyCase] = "tf"
    pose_topic: Annotated[Topic, Field(min_length=1)] = "robot_pose"
    map_frame: str = "map"
    base_frame: str = "base_link"
    drive: Annotated[Literal["cmd_vel", "nav2"], AnyCase] = "cmd_vel"
    cmd_vel_topic: Annotated[Topic, Field(min_length=1)] = "cmd_vel"
    enable_stamped_cmd_vel: bool = True
    max_speed: Positive = 0.2
    max_turn_rate: Positive = 1.0
    max_acceleration: Positive = 0.5
    max_turn_acceleration: Positive = 3.0
    goal_tolerance: Annotated[float, Field(ge=0)] = 0.25
    hysteresis: Annotated[float, Field(ge=0)] = 0.1
    stay_seconds: Positive = 1.0
    pose_timeout: Positive = 0.5
    planner_timeout: Positive = 0.5
    progress_timeout: Positive = 10.0
    max_motion_error: Positive = 0.3
    hold_timeout: Annotated[float, Field(ge=0, le=1e6)] = 5.0
    scan_topic: Topic = "scan"
    scan_timeout: Positive = 0.7
    scan_mount: tuple[Metres, Metres, Metres] | None = None
    obstacle_wait: Annotated[float, Field(ge=0, le=1e6)] = 3.0
    allow_paper_objective: bool = False
    allow_continue_on_violation: bool = False
    record: Annotated[str, AfterValidator(_recording)] = ""


class BaseSettings(Section):
    """The simulated differential-drive base."""

    max_acceleration: Positive = 2.5
    max_turn_acceleration: Positive = 10.0
    track_width: Positive = 0.3
    wheel_noise: Probability = 0.05
    pose_noise: Probability = 0.03
    yaw_noise: Probability = 0.02
    latency: Annotated[float, Field(ge=0, le=10)] = 0.1
    initial_charge: Probability = 1.0
    battery_range: Positive = 100.0
    charging_seconds: Positive = 5.0
    correction: Annotated[float, Field(ge=0, le=10)] = 0.0
    obstacles: Annotated[tuple[Metres, ...], BeforeValidator(_rows), AfterValidator(_discs)] = ()
    speedup: Annotated[float, Field(ge=1, le=100)] = 1.0


class LearningSettings(Section):
    """The keys that any world has, grid or not."""

    formula: str = ""
    automaton: str = ""
    objective: Annotated[str, AnyCase, _one_of(OBJECTIVES)] = "safest"
    learner: Annotated[str, AnyCase, _one_of(["auto", *LEARNERS])] = "auto"
    violation_price: Annotated[float, Field(ge=1, le=1e6)] = 10_000.0
    soft: bool = False
    rewards: RewardSettings = Field(default_factory=RewardSettings)
    training: TrainingSettings = Field(default_factory=TrainingSettings)

    @property
    def chosen_learner(self) -> str:
        """On a map the network would only store the plan that sampling has already made, at several times the cost."""
        if self.learner != "auto":
            return self.learner
        return "model_based" if self._on_a_map and not self.training.printed.enabled else "reduced_variance"

    @property
    def _on_a_map(self) -> bool:
        return False

    @model_validator(mode="after")
    def _complete(self) -> "LearningSettings":
        self._require_one("formula", "automaton")
        if self.training.printed.enabled and self.chosen_learner != "reduced_variance":
            raise ValueError("training.printed.enabled: it is a form of `learner: reduced_variance`, and of no other")
        return self


class Settings(LearningSettings):
    world: WorldSettings
    regions: dict[Name, RegionSettings] = Field(default_factory=dict)
    signals: dict[Name, SignalSettings] = Field(default_factory=dict, max_length=MAX_SIGNALS)
    robot: RobotSettings = Field(default_factory=RobotSettings)
    base: BaseSettings = Field(default_factory=BaseSettings)
    on_violation: Annotated[Literal["stop", "continue"], AnyCase] = "stop"
    laps: Annotated[int, Field(ge=0, lt=2**63)] | None = None
    drive_short_policy: bool = False
    use_sim_time: bool = False

    @property
    def _on_a_map(self) -> bool:
        return bool(self.world.map)
