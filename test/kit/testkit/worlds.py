"""FlatWorld and LetterWorld, from the definitions of Jackermeier and Abate (DeepLTL, ICLR 2025), and a maze."""

import math

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Discrete

DISCS = [
    ("red", -1.4, 0.55, 0.4),
    ("red", 0.5, -1.3, 0.35),
    ("magenta", -1.1, 1.1, 0.5),
    ("yellow", -1, -1.2, 0.3),
    ("orange", -1.53, -0.5, 0.32),
    ("blue", 0.1, 0, 0.8),
    ("green", 0.7, 0.7, 0.5),
    ("green", 1.5, -0.75, 0.4),
    ("aqua", 0.8, 0.2, 0.3),
]
FLAT_MOVES = [(0.08 * math.cos(at * math.pi / 4), 0.08 * math.sin(at * math.pi / 4)) for at in range(8)] + [(0, 0)]
FLAT_FORMULAS = [
    "F((red & magenta) & F((blue & green) & F yellow))",
    "F(orange & (!red U magenta))",
    "(!red U (green & blue & aqua)) & F(orange & F(red & magenta))",
    "((!yellow & !orange) U (green & blue)) & (!green U magenta)",
    "(blue -> F magenta) U (yellow | ((green & blue) & F orange))",
]
FLAT_PATROLS = ["GF(blue & green) & GF(red & magenta)", "GF(aqua & blue) & GF red & GF yellow & G !green"]
LETTER_FORMULAS = [
    "F(a & (!b U c)) & F d",
    "F d & (!f U (d & F b))",
    "F((a | c | j) & F b) & F(c & F d) & F k",
    "!a U (b & (!c U (d & (!e U f))))",
    "((a | b | c | d) -> F(e & F(f & F g))) U (h & F i)",
]
LETTERS = "abcdefghijkl"
CAR_FORMULA, POLE_FORMULA = "F(left & F goal)", "GF left & GF right & G !fallen"


def car_labels(observation):
    return {"left"} if observation[0] < -0.9 else {"goal"} if observation[0] >= 0.5 else set()


def pole_labels(observation):
    x, _, angle, _ = observation.tolist()
    holds = {"left": x < -0.5, "right": x > 0.5, "fallen": abs(x) > 2.4 or abs(angle) > 12 * math.pi / 180}
    return {name for name, each in holds.items() if each}


def colours(observation):
    x, y = observation.tolist()
    return {name for name, across, up, radius in DISCS if (x - across) ** 2 + (y - up) ** 2 < radius**2}


class FlatWorld(gymnasium.Env):
    """A move that is not made as commanded is one of the eight others."""

    observation_space, action_space = Box(-2, 2, (2,)), Discrete(9)

    def __init__(self, execution_probability=1.0):
        self._hit = execution_probability

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        while colours(position := self.np_random.uniform(-2, 2, 2)):
            pass
        (self._x, self._y), self._steps = position.tolist(), 0
        return position.astype(np.float32), {}

    def step(self, action):
        if self._hit < 1 and self.np_random.random() > self._hit:
            action = (action + self.np_random.integers(1, 9)) % 9
        self._x, self._y = self._x + FLAT_MOVES[action][0], self._y + FLAT_MOVES[action][1]
        self._steps += 1
        outside = max(abs(self._x), abs(self._y)) > 2
        return np.array([self._x, self._y], np.float32), 0.0, outside, self._steps >= 500, {}


def letter_underfoot(observation):
    return {LETTERS[at] for at in observation[3, 3, :12].nonzero()[0].tolist()}


_CELLS = np.arange(49).reshape(7, 7)
_NEIGHBOURS = np.array([np.roll(_CELLS, shift, axis).ravel() for axis in (0, 1) for shift in (1, -1)])


class LetterWorld(gymnasium.Env):
    """A map is kept if its empty cells are joined, and each letter lies beside one."""

    observation_space, action_space = Box(0, 1, (7, 7, 13), np.uint8), Discrete(4)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        while True:
            orders = self.np_random.random((32, 49)).argsort(axis=1)
            empty = orders >= 24
            reached = orders == 48  # The robot's cell.
            while not np.array_equal(wider := reached | (reached[:, _NEIGHBOURS].any(axis=1) & empty), reached):
                reached = wider
            if (kept := (reached | reached[:, _NEIGHBOURS].any(axis=1)).all(axis=1)).any():
                break
        order = orders[kept.argmax()]
        board = (order[:, None] // 2 == np.arange(13)) & (order[:, None] < 24)
        self._board = np.tile(board.reshape(7, 7, 13), (2, 2, 1)).astype(np.uint8)
        (self._row, self._column), self._steps = divmod(int(order.argmax()), 7), 0
        return self._view(), {}

    def step(self, action):
        down, right = ((-1, 0), (1, 0), (0, -1), (0, 1))[action]
        self._row, self._column, self._steps = self._row + down, self._column + right, self._steps + 1
        return self._view(), 0.0, False, self._steps >= 75, {}

    def _view(self):
        top, left = (self._row - 3) % 7, (self._column - 3) % 7
        view = self._board[top : top + 7, left : left + 7].copy()
        view[3, 3, 12] = 1
        return view


MAZE_FORMULA = "F goal"


def maze_labels(observation):
    return {"goal"} if min(observation) > 9 else set()


class Maze(gymnasium.Env):
    """Three rooms, with doors at opposite ends. The goal is 140 steps from the start, too far to find by chance."""

    observation_space, action_space = Box(0, 10, (2,)), Discrete(4)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self._place, self._steps = self.np_random.uniform(0.5, 1, 2), 0
        return self._place.astype(np.float32), {}

    def step(self, action):
        move = ((0.2, 0), (0, 0.2), (-0.2, 0), (0, -0.2))[action]
        x, y = aim = self._place + move + self.np_random.normal(0, 0.02, 2)
        if 0 < x < 10 and 0 < y < 10 and not (3 < x < 3.5 and y < 8) and not (6.5 < x < 7 and y > 2):
            self._place = aim
        self._steps += 1
        return self._place.astype(np.float32), 0.0, False, self._steps >= 600, {}
