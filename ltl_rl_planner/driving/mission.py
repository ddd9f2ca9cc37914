"""A policy at work: it reads one letter for each move, and decides whether the robot may move at all."""

from typing import NamedTuple

import numpy as np

from ..errors import InputError, suggest
from ..policy import Policy, Step
from ..task.reader import typed_formula
from ..task.site import Site
from .foresight import guarded_cells, straight_run
from .vetting import vet

WAITING, RUNNING, DONE, VIOLATED, FAULT = "waiting", "running", "done", "violated", "fault"
Standing = tuple[str, str]  # A state, and why the robot stands if it does.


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
        self._starts_itself, self._files_formula = not real, typed_formula(site.settings)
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
        self._latch: Standing | None = None
        self._stop: Standing | None = None
        self._inherited: Standing | None = None

    @property
    def status(self) -> Standing:
        if self._armed:
            return RUNNING, ""
        if self._latch:
            return self._latch
        if faults := "; ".join(dict.fromkeys(self._faults.values())):
            return FAULT if self.step else WAITING, faults
        if self.policy is None:
            return (FAULT, self.refusal) if self.refusal else (WAITING, "there is no policy yet")
        if self.letter is None:
            return WAITING, "there is no pose yet"
        return self._stop or self._inherited or (WAITING, "it is disarmed; call `start`")

    @property
    def move(self) -> int | None:
        """The action to take, or None to stand."""
        return self.step.action.value if self._armed and self.step and self.step.action else None

    def bequest(self, orderly: bool) -> Standing | None:
        """What the next planner must say, if this one ended now. Only an orderly end lets it start with no reset."""
        if self._latch or self.step is None or self.policy is None:
            return self._latch or self._inherited
        if self._finished:
            return None
        task = f"{self.policy.formula} (laps {self.laps}, violations {self.violations})"
        if not orderly:
            return FAULT, f"the last planner died in the middle of {task}; call `reset`"
        if self.policy.typed_formula != self._files_formula:
            return (
                FAULT,
                f"the last run followed {task}, not the task file's formula; check which is in force, and `reset`",
            )
        return WAITING, f"it is disarmed, and the last run ended in the middle of {task}; call `start` to begin afresh"

    def inherit(self, bequest: Standing) -> None:
        state, reason = bequest
        if state == WAITING:
            self._inherited = bequest
        else:
            self._latch = (
                VIOLATED if state == VIOLATED else FAULT,
                reason or "the last run's end is unknown; call `reset`",
            )

    def offer(self, policy: Policy, replaces: bool = True) -> None:
        """Take a policy: at once if the robot stands, and else when its move ends."""
        current = self._next_policy or self.policy
        if (
            current
            and current.task_fingerprint == policy.task_fingerprint
            and np.array_equal(current.actions, policy.actions)
        ):
            return
        try:
            if current and not replaces:
                raise InputError("a trainer's first policy never replaces a task in hand. Set its `formula` to do that")
            vet(policy, self._site, self._real)
        except InputError as error:
            self.refusal = str(error)
            return
        self._next_policy, self.refusal = policy, ""
        if not self._armed:
            self._swap()
            self._start_if_due()

    def hear(self, letter: Letter) -> None:
        """Repeated and late letters are ignored. Once begun, the automaton reads all others, armed or not."""
        last, armed = self.letter, self._armed
        if last and last.run == letter.run and letter.move <= last.move:
            return
        self.letter, unknown = letter, self._unknown_label(letter)
        if letter.underway and not self._knows_history:
            self._halt_until_reset(
                FAULT, "the planner joined a run under way, and cannot know its progress or violations"
            )
        elif self.step and last and self.policy:
            if unknown:
                self._halt_until_reset(FAULT, unknown)
            elif (letter.run, letter.move) != (last.run, last.move + 1):
                self._halt_until_reset(FAULT, "some of the robot's moves went unseen, so a violation may have too")
            else:
                self.steps += 1
                self._take(self._observe(self.policy, self.step.memory))
        self._swap(go_on=armed and self._finished)
        self.report("labels", unknown)

    def report(self, source: str, fault: str) -> None:
        """Record another node's fault, or with an empty text that it has none."""
        if not fault:
            self._faults.pop(source, None)
            self._start_if_due()
            return
        self._faults[source] = fault
        if self._armed:
            self._halt(FAULT, f"it stopped because {fault}; call `start`")
            self._swap()

    def start(self) -> bool:
        """Arm, if nothing stands in the way. The automaton begins, if it has not, where the robot stands."""
        if self._latch or self._faults or self.policy is None or self.letter is None or self._finished:
            return False
        self._starts_itself = False
        if self.step:
            self._armed, self._stop = True, None
            self._check(self.step)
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
            self._swap()

    def reset(self) -> None:
        """Forget the task's progress and any violation, and disarm."""
        self._forget()
        self._knows_history, self._starts_itself = True, False
        self._swap()

    def guarded(self) -> list[int]:
        """The cells next to the robot that it would be a violation to enter now."""
        if not (self.policy and self.step and self.letter):
            return []
        return guarded_cells(self.policy, self.step.memory, self.letter.place, self.letter.labels)

    def route(self) -> list[tuple[int, int]]:
        """The robot's cell, the one that it aims at, and those straight on. Empty if it must stand."""
        if not (self.policy and self.step and self.letter) or self.move is None:
            return []
        return straight_run(self.policy, self.step.memory, self.letter.place, self.letter.labels)

    @property
    def _finished(self) -> bool:
        return self._stop is not None and self._stop[0] == DONE

    def _unknown_label(self, letter: Letter) -> str:
        """It may be a hazard's name, mistyped, or come from a labeller with another task file."""
        names = self._site.world.names
        if unknown := letter.labels.difference(names):
            return f"the label '{min(unknown)}' is not in the task file. {suggest(min(unknown), names).rstrip('.')}"
        return ""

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
        if self._finished:
            return
        if step.finished:
            self._halt(DONE, "the task is met")
        elif self.laps >= self._lap_limit > 0:
            self._halt(DONE, "its laps are driven")
        elif reason := self._dead_end(step):
            self._halt(FAULT, reason)

    def _dead_end(self, step: Step) -> str:
        assert self.letter is not None
        if step.finished:
            return ""
        if step.action is None:
            return f"no action was learned for {list(self.letter.place)} at this stage of the task"
        return f"the task cannot be completed from {list(self.letter.place)}" if step.stuck else ""

    def _halt(self, state: str, reason: str) -> None:
        self._armed, self._stop = False, (state, reason)

    def _halt_until_reset(self, state: str, reason: str) -> None:
        self._armed, self._latch = False, self._latch or (state, f"{reason}; call `reset`")

    def _swap(self, go_on: bool = False) -> None:
        """`go_on` keeps the robot armed when the old task ends on the very move that the new one waited for."""
        policy, self._next_policy = self._next_policy, None
        if policy is None:
            return
        if self.policy and self.letter:
            first = self._observe(policy, policy.initial_memory)
            self.refusal = self._violated_here(policy) or self._dead_end(first)
            if self.refusal:
                return
        self.policy, self.laps = policy, 0
        if self._finished:
            self._stop, self._armed = None, go_on and not self._latch
        if self.step:
            self._take(self._observe(policy, policy.initial_memory))

    def _start_if_due(self) -> None:
        if self._starts_itself:
            self.start()
