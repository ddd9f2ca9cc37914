"""Whether any sequence of possible outcomes satisfies a task, and in plain words why not."""

import numpy as np

from ..planning.product import Product
from ..planning.space import ProductSpace


def asks_nothing(space: ProductSpace) -> bool:
    """Whether standing at the start for ever satisfies the formula, whichever signals stay on."""
    world, automaton = space.world, space.automaton
    for signals in range(world.valuations):
        successor = automaton.successors(automaton.letter(world.labels(world.encoding.state(world.start, signals))))
        run = [int(space.automaton_state[space.start])]
        for _ in range(2 * automaton.states):
            run.append(successor[run[-1]])
        cycle = run[automaton.states :]
        if not (automaton.good[:, cycle].any(axis=1) & ~automaton.bad[:, cycle].any(axis=1)).any():
            return False
    return not space.start_violated and not world.draws_start


def why_impossible(product: Product) -> str | None:
    """None for a task that some run satisfies, however unlikely."""
    space = product.space
    world, automaton = space.world, space.automaton
    if automaton.deadlock[space.resumed]:
        return "it contradicts itself, so nothing can satisfy it"
    if space.start_violated:
        labels = " and ".join(sorted(world.labels(world.start_state))) or "nothing"
        return f"the start {world.describe(world.start)}, where {labels} holds, already violates it"

    graph, safe = product.graph, ~product.violated
    reached = graph.reached_from(space.start, safe)
    for good, bad in zip(
        automaton.good[:, space.automaton_state], automaton.bad[:, space.automaton_state], strict=True
    ):
        kept = safe & graph.per_edge(reached & ~bad)
        # The good states from which one is reached again and again.
        while (lasting := good & _precedes(product, kept, good)).sum() < good.sum():
            good = lasting
        if good.any():
            return None

    anyhow = graph.reached_from(space.start)
    if walled_off := _never_held(product, anyhow, graph.per_edge(anyhow)):
        return f"no run satisfies it: the robot cannot get from the start to {walled_off}"
    if cut_off := _never_held(product, reached, graph.per_edge(reached)):
        return f"no run satisfies it: the robot cannot get to {cut_off} without violating it"
    return "no run in this world satisfies it: its parts cannot all be met on this layout"


def _precedes(product: Product, edges: np.ndarray, states: np.ndarray) -> np.ndarray:
    return product.graph.leading_to(product.graph.source_of(edges & product.enters(states)), edges)


def _never_held(product: Product, states: np.ndarray, edges: np.ndarray) -> str:
    """The formula's labels that hold neither in these states nor at the ends of these edges."""
    space = product.space
    seen = space.world_state[states | (np.bincount(product.target[edges], minlength=space.size) > 0)]
    return " or ".join(
        f"'{name}'"
        for name in space.automaton.propositions
        if name in space.world.names and not space.world.holds(name)[seen].any()
    )
