"""Every key of a task file, with its default. docs/task-file.md explains them."""

import math
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from ..registry import LEARNERS, MODEL_FREE, OBJECTIVES
from .values import (
    AnyCase,
    Count,
    Metres,
    Name,
    Point,
    Positive,
    Probability,
    Reward,
    Section,
    Topic,
    Units,
    flatten_corners,
    flatten_rows,
    none_if_auto,
    npz_name,
    one_of,
    split_lines,
    three_corners,
    whole_discs,
)

MAX_SIGNALS, MAX_ACTIONS = 6, 32
_DURATION, _SERVICE_TIMEOUT, _GOAL_TIMEOUT = 5.0, 30.0, 300.0  # Seconds.


class WorldSettings(Section):
    layout: Annotated[tuple[str, ...], BeforeValidator(split_lines)] = ()
    map: str = ""
    start_cell: tuple[int, int] | None = None
    start_position: Point = None
    cell_size: Annotated[Annotated[float, Field(ge=0.001, le=1000)] | None, BeforeValidator(none_if_auto)] = None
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
    def _complete(self) -> Self:
        self._require_one("layout", "map")
        self._require_one("start_cell", "start_position")
        return self


class RegionSettings(Section):
    """A layout's own label needs no shape."""

    polygon: Annotated[tuple[Metres, ...], BeforeValidator(flatten_corners), AfterValidator(three_corners)] = ()
    mask: str = ""
    point: Point = None
    radius: Annotated[float, Field(ge=0.01, le=1e4)] = 0.25
    yaw: Annotated[float, Field(ge=-6.3, le=6.3)] | None = None
    forbidden: bool = False
    shut_by: str = ""
    execution_probability: Annotated[float, Field(gt=0, le=1)] | None = None
    max_speed: Positive | None = None

    @property
    def has_shape(self) -> bool:
        return bool(self.polygon or self.mask or self.point)

    @model_validator(mode="after")
    def _one_shape(self) -> Self:
        if bool(self.polygon) + bool(self.mask) + bool(self.point) > 1:
            raise ValueError("give `polygon`, `mask` or `point`, and only one of them")
        if self.yaw is not None and not self.point:
            raise ValueError("`yaw` needs a `point`")
        return self


class ActionSettings(Section):
    at: str = ""
    seconds: Positive | None = None
    until: str = ""
    service: Topic = ""
    action: Topic = ""
    type: str = ""
    goal: dict[str, Any] = Field(default_factory=dict)
    timeout: Positive | None = None
    retries: Annotated[int, Field(ge=0, le=100)] = 2
    # In training and in simulation:
    duration: Positive | None = None
    success_probability: Annotated[float, Field(gt=0, le=1)] = 1.0

    @property
    def calls(self) -> bool:
        return bool(self.service or self.action)

    @property
    def attempts(self) -> int:
        return 1 + self.retries * self.calls

    @property
    def patience(self) -> float:
        """Seconds after which an attempt has failed."""
        return self.timeout or (_SERVICE_TIMEOUT if self.service else _GOAL_TIMEOUT if self.action else math.inf)

    @property
    def longest(self) -> float:
        return min(self.seconds or math.inf, self.patience)

    @property
    def expected_seconds(self) -> float:
        return min(self.duration or self.seconds or _DURATION, self.longest)

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if bool(self.seconds or self.until) + bool(self.service) + bool(self.action) != 1:
            raise ValueError("give `service`, or `action`, or either or both of `seconds` and `until`")
        if bool(self.action) != bool(self.type) or (self.goal and not self.action):
            raise ValueError("`action` and its `type`, such as nav2_msgs/action/DockRobot, go together with any `goal`")
        if self.seconds and self.timeout:
            raise ValueError("after `seconds` it succeeds, and after `timeout` it fails. Give only one of them")
        if self.success_probability < 1 and self.patience == math.inf:
            raise ValueError("a wait with no `timeout` cannot fail, so leave out `success_probability`")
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
    def _ordered(self) -> Self:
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
    def _ordered(self) -> Self:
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
    def _one_for_each(self) -> Self:
        if self.probabilities and len(self.probabilities) != self.transitions:
            raise ValueError("give as many `probabilities` as `transitions`")
        return self


class TrainingSettings(Section):
    seed: Annotated[int, Field(ge=0, lt=2**63)] = 0
    device: Annotated[str, AnyCase] = "auto"
    sample_budget: Count | None = None
    max_passes: Count = 10_000
    max_updates: Count | None = None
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
    record: Annotated[str, AfterValidator(npz_name)] = ""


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
    obstacles: Annotated[tuple[Metres, ...], BeforeValidator(flatten_rows), AfterValidator(whole_discs)] = ()
    speedup: Annotated[float, Field(ge=1, le=100)] = 1.0


class LearningSettings(Section):
    """The keys that any world has, grid or not."""

    formula: str = ""
    automaton: str = ""
    objective: Annotated[str, AnyCase, one_of(OBJECTIVES)] = "safest"
    learner: Annotated[str, AnyCase, one_of(["auto", *LEARNERS, MODEL_FREE])] = "auto"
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
    def whole_formula(self) -> str:
        return self.formula

    @property
    def _on_a_map(self) -> bool:
        return False

    @model_validator(mode="after")
    def _complete(self) -> Self:
        self._require_one("formula", "automaton")
        if self.training.printed.enabled and self.chosen_learner != "reduced_variance":
            raise ValueError("training.printed.enabled: it is a form of `learner: reduced_variance`, and of no other")
        return self


class Settings(LearningSettings):
    world: WorldSettings
    regions: dict[Name, RegionSettings] = Field(default_factory=dict)
    signals: dict[Name, SignalSettings] = Field(default_factory=dict, max_length=MAX_SIGNALS)
    actions: dict[Name, ActionSettings] = Field(default_factory=dict, max_length=MAX_ACTIONS)
    robot: RobotSettings = Field(default_factory=RobotSettings)
    base: BaseSettings = Field(default_factory=BaseSettings)
    on_violation: Annotated[Literal["stop", "continue"], AnyCase] = "stop"
    laps: Annotated[int, Field(ge=0, lt=2**63)] | None = None
    drive_short_policy: bool = False
    use_sim_time: bool = False

    @property
    def forbidden(self) -> list[str]:
        return [name for name, region in self.regions.items() if region.forbidden]

    @property
    def whole_formula(self) -> str:
        """With a rule for each region that is `forbidden`."""
        rules = [f'G !"{name}"' for name in self.forbidden]
        return " & ".join([f"({self.formula})", *rules]) if rules else self.formula

    @property
    def _on_a_map(self) -> bool:
        return bool(self.world.map)


class EnvironmentSettings(Section):
    id: Annotated[str, Field(min_length=1)]
    max_episode_steps: Annotated[int, Field(ge=1, le=10**6)] | None = None
    labels: dict[Name, str]


class EnvironmentTask(LearningSettings):
    """A task file with an `environment` in place of a `world`."""

    environment: EnvironmentSettings
