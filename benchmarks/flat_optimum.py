"""The best that any policy can do in FlatWorld's 500 steps, by backward induction on a fine grid.

It shares no code with the package. A step is 7 cells, and a diagonal one 5 by 5, which is 1% too long.
"""

import numba
import numpy as np
import spot
from testkit.worlds import DISCS

NAMES = sorted({name for name, *_ in DISCS})
AXIS = np.linspace(-2, 2, 351)
MOVES = np.array([(7, 0), (5, 5), (0, 7), (-5, 5), (-7, 0), (-5, -5), (0, -7), (5, -5), (0, 0)])
PATROLS = {
    "GF(blue & green) & GF(red & magenta)": ([{"blue", "green"}, {"red", "magenta"}], set()),
    "GF(aqua & blue) & GF red & GF yellow & G !green": ([{"aqua", "blue"}, {"red"}, {"yellow"}], {"green"}),
}


def monitor(formula):
    """Its first state, and a function from a state and labels to the next state and the pay. -1 ends the episode."""
    if formula in PATROLS:
        goals, hazards = PATROLS[formula]

        def go_round(state, labels):
            reached = goals[state] <= labels
            return (
                (-1, 0) if labels & hazards else ((state + reached) % len(goals), reached and state == len(goals) - 1)
            )

        return 0, len(goals), go_round
    automaton = spot.translate(formula, "deterministic", "Buchi", "state-based")

    def read(state, labels):
        word = spot.formula.And(
            [each if each.ap_name() in labels else spot.formula.Not(each) for each in automaton.ap()]
        )
        letter = spot.formula_to_bdd(word, automaton.get_dict(), automaton)
        target = next((edge.dst for edge in automaton.out(state) if spot.buddy.bdd_implies(letter, edge.cond)), -1)
        return (-1, 1) if target >= 0 and automaton.state_is_accepting(target) else (target, 0)

    return automaton.get_init_state_number(), automaton.num_states(), read


@numba.njit
def induct(letter, following, pay, hit):
    size, states = len(letter), following.shape[1]
    value, entering = np.zeros((states, size, size), np.float32), np.zeros((size + 14, size + 14), np.float32)
    for _ in range(500):
        earlier = np.empty_like(value)
        for state in range(states):
            for x in range(size):
                for y in range(size):
                    target = following[letter[x, y], state]
                    entering[x + 7, y + 7] = pay[letter[x, y], state] + (value[target, x, y] if target >= 0 else 0)
            for x in range(size):
                best, total = np.zeros(size, np.float32), np.zeros(size, np.float32)
                for across, up in MOVES:
                    row = entering[x + 7 + across, 7 + up :]
                    for y in range(size):
                        best[y], total[y] = max(best[y], row[y]), total[y] + row[y]
                earlier[state, x] = hit * best + (1 - hit) / 8 * (total - best)
        value = earlier
    return value


def optimum(formula, execution_probability):
    """The chance of success, or for a patrol the laps, over the starts."""
    letter = np.zeros((len(AXIS),) * 2, np.int64)
    for name, x, y, radius in DISCS:
        letter |= (np.hypot(AXIS[:, None] - x, AXIS - y) < radius) << NAMES.index(name)
    first, states, read = monitor(formula)
    words = [{name for bit, name in enumerate(NAMES) if each >> bit & 1} for each in range(2 ** len(NAMES))]
    following, pay = np.array([[read(state, labels) for state in range(states)] for labels in words]).transpose(2, 0, 1)
    return float(induct(letter, following, pay, execution_probability)[read(first, set())[0]][letter == 0].mean())
