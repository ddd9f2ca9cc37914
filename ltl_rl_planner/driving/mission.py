"""A policy at work: it reads one letter for each move, and decides whether the robot may move at all."""

from typing import NamedTuple

import numpy as np

from ..errors import InputError
from ..policy import Policy, Step
from ..task.site import Site

WAITING, RUNNING, DONE, VIOLATED, FAULT = "waiting", "running", "done", "violated", "fault"


class Letter(NamedTuple):
    """Where a move ended, and what held there. See Labels.msg."""

    run: int
    move: int
    place: tuple[int, int]
    labels: frozenset[str]
    underway: bool = False


class Mission:
    """Every stop disarms it, and only `start` arms it again. A violation, or a lost letter, needs `reset` first."""

    def __init__(self, site: Site, laps: int, real: bool) -> None:
        """`laps` is 0 for ever. A simulated mission starts by itself, once, as soon as it can."""
        self._site, self._settings, self._lap_limit, self._real = site, site.settings, laps, real
        self._starts_itself = not real
        self.policy: Policy | None = None
        self.letter: Letter | None = None
        self.refusal = ""  # Why the last policy on offer was not taken.
        self._next_policy: Policy | None = None
        self._faults: dict[str, str] = {}
        self._knows_history = False
        self._forget()

    def _forget(self) -> None:
        self.step: Step | None = None  # None until the automaton begins.
        self.steps = self.laps = self.violations = 0
        self._armed = False
        self._latch: tuple[str, str] | None = None
        self._stop: tuple[str, str] | None = None

    @property
    def status(self) -> tuple[str, str]:
        """The state, and why the robot stands if it does."""
        if self._armed:
            return RUNNING, ""
        if self._latch:
            return self._latch
        if faults := "; ".join(self._faults.values()):
            return FAULT if self.step else WAITING, faults
        if self.policy is None:
            return (FAULT, self.refusal) if self.refusal else (WAITING, "there is no policy yet")
        if self.letter is None:
            return WAITING, "there is no pose yet"
        return self._stop or (WAITING, "it is disarmed; call `start`")

    @property
    def move(self) -> int | None:
        """The action to take, or None to stand."""
        return self.step.action.value if self._armed and self.step and self.step.action else None

    def offer(self, policy: Policy) -> None:
        """Take a policy: at once if the robot stands, and else when its move ends."""
        current = self._next_policy or self.policy
        if current and (current.task_fingerprint, current.actions.tobytes()) == (
            policy.task_fingerprint,
            policy.actions.tobytes(),
        ):
            return
        try:
            self.vet(policy)
        except InputError as error:
            self.refusal = str(error)
            return
        self._next_policy, self.refusal = policy, ""
        if not self._armed:
            self._swap()
            self._start_if_due()

    def vet(self, policy: Policy) -> None:
        """Refuse a policy that this robot must not drive."""
        self._site.require_own(policy)
        if self._real:
            require_safest(policy.objective, self._site)
        if policy.shortfall and not self._settings.drive_short_policy:
            raise InputError(f"the policy falls short: {policy.shortfall[0]}. To drive it, set `drive_short_policy`")

    def hear(self, letter: Letter) -> None:
        """Repeated and late letters are ignored."""
        last = self.letter
        if last and last.run == letter.run and letter.move <= last.move:
            return
        self.letter = letter
        if self.step and last and self.policy:
            if (letter.run, letter.move) != (last.run, last.move + 1):
                self._halt_until_reset(FAULT, "some of the robot's moves went unseen, so a violation may have too")
            elif not self._finished:
                self.steps += 1
                self._take(self._observe(self.policy, self.step.memory))
        self._swap()
        self._start_if_due()

    def report(self, source: str, fault: str) -> None:
        """Record another node's fault, or with an empty text that it has none."""
        if not fault:
            self._faults.pop(source, None)
            self._start_if_due()
            return
        self._faults[source] = fault
        if self._armed:
            self._halt(FAULT, f"it stopped because {fault}; call `start`")

    def start(self) -> bool:
        """Arm, if nothing stands in the way. The automaton begins, if it has not, where the robot stands."""
        if self._latch or self._faults or self.policy is None or self.letter is None or self._finished:
            return False
        self._starts_itself = False
        if self.step:
            self._armed, self._stop = True, None
            self._check(self.step)
        elif self.letter.underway and not self._knows_history:
            self._halt_until_reset(
                FAULT, "the planner joined a run under way, and cannot know its progress or violations"
            )
        elif refusal := self._violated_here(self.policy):
            self._halt(FAULT, f"{refusal}; move the robot, and call `start`")
        else:
            self._armed, self._stop, self._knows_history = True, None, True
            self._take(self._observe(self.policy, self.policy.initial_memory))
        return self._armed or self._finished

    def pause(self) -> None:
        self._starts_itself = False
        if self._armed:
            self._halt(WAITING, "it is paused; call `start`")

    def reset(self) -> None:
        """Forget the task's progress and any violation, and disarm."""
        self._forget()
        self._knows_history, self._starts_itself = True, False
        self._swap()

    def guarded(self) -> list[int]:
        """The cells next to the robot that it would be a violation to enter now."""
        if not (self.policy and self.step and self.letter):
            return []
        world, (row, column) = self.policy.world, self.letter.place
        assert world.grid is not None
        near = world.grid.numbers[max(row - 1, 0) : row + 2, max(column - 1, 0) : column + 2].ravel()
        near = near[near >= 0]
        states = near * world.valuations + world.state(0, self.letter.labels)
        return near[self.policy.violating(self.step.memory)[states]].tolist()

    def route(self, most: int = 8) -> list[tuple[int, int]]:
        """The robot's cell, the one that it aims at, and those straight on that the policy takes if nothing slips."""
        policy, letter, step, move = self.policy, self.letter, self.step, self.move
        if policy is None or letter is None or step is None or move is None:
            return []
        world = policy.world
        assert world.grid is not None and world.aims is not None
        cells, signals = [world.grid.number(*letter.place)], world.state(0, letter.labels)
        while len(cells) < 2 or (len(cells) < most and cells[-1] != cells[-2]):
            cells.append(int(world.aims[cells[-1], move]))
            # A cell with other labels may change the automaton's state, so the look ahead ends there.
            state = cells[-1] * world.valuations + signals
            if (
                policy.actions[state, step.memory] != move
                or policy.letters[state] != policy.letters[cells[0] * world.valuations + signals]
            ):
                break
        return [(row, column) for row, column in world.grid.places[np.array(cells)].tolist()]

    @property
    def _finished(self) -> bool:
        return self._stop is not None and self._stop[0] == DONE

    def _observe(self, policy: Policy, memory: int) -> Step:
        """The policy's own regions count too: it has the forbidden ones grown by the robot's radius."""
        assert self.letter is not None and policy.world.grid is not None
        place, labels, world = self.letter.place, self.letter.labels, policy.world
        return policy.observe(memory, place, labels | world.labels(policy.world.grid.number(*place) * world.valuations))

    def _violated_here(self, policy: Policy) -> str:
        if self.letter and not self._settings.soft and self._observe(policy, policy.initial_memory).violated:
            return f"{policy.formula} is already violated at {list(self.letter.place)}, where the robot stands"
        return ""

    def _take(self, step: Step) -> None:
        assert self.letter is not None
        self.step = step
        self.laps += step.accepted
        self.violations += step.violated
        if step.violated and self._settings.on_violation == "stop":
            self._halt_until_reset(VIOLATED, f"it violated the task at {list(self.letter.place)}")
        else:
            self._check(step)

    def _check(self, step: Step) -> None:
        assert self.letter is not None
        if step.finished:
            self._halt(DONE, "the task is met")
        elif self.laps >= self._lap_limit > 0:
            self._halt(DONE, "its laps are driven")
        elif step.action is None:
            self._halt(FAULT, f"no action was learned for {list(self.letter.place)} at this stage of the task")
        elif step.stuck:
            self._halt(FAULT, f"the task cannot be completed from {list(self.letter.place)}")

    def _halt(self, state: str, reason: str) -> None:
        self._armed, self._stop = False, (state, reason)
        if state != DONE:
            self._swap()

    def _halt_until_reset(self, state: str, reason: str) -> None:
        self._armed, self._latch = False, self._latch or (state, f"{reason}; call `reset`")

    def _swap(self) -> None:
        policy, self._next_policy = self._next_policy, None
        if policy is None:
            return
        if self.policy and (refusal := self._violated_here(policy)):
            self.refusal = refusal
            return
        self.policy, self.step, self.laps = policy, None, 0
        if self._finished:
            self._stop = None
        if self._armed:
            self._take(self._observe(policy, policy.initial_memory))

    def _start_if_due(self) -> None:
        if self._starts_itself:
            self.start()


def require_safest(objective: str, site: Site) -> None:
    if objective == "paper" and not site.settings.robot.allow_paper_objective:
        raise InputError(
            "objective: `paper` accepts violations to save steps, so a real robot refuses it. "
            "Use `safest`, or set `robot.allow_paper_objective: true`"
        )
