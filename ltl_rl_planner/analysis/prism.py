"""PRISM models of a world, and of the chain that a policy makes in it, for a model checker to confirm."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from ..graphs import Graph
from ..logic.automaton import Automaton
from ..planning.product import build_product
from ..planning.space import build_space
from ..policy.table import Policy
from ..task.task import Task
from ..world.world import World
from .chain import build_chain

# The product with this automaton is the world itself, with its signals multiplied out.
_YES, _NO = np.array([True]), np.array([False])
_ANYTHING = Automaton((), 0, np.zeros((1, 4), np.int64), _YES[None], _NO[None], _NO, _YES, _YES)
# The keywords of PRISM's grammar (PrismParser.jj), those that Storm adds, and the built-in label `deadlock`.
_RESERVED = frozenset(
    re.findall(
        r"\w+",
        """A C E F G I P R S U W X Pmax Pmaxmax Pmaxmin Pmin Pminmax Pminmin Rmax Rmaxmax Rmaxmin Rmin Rminmax Rminmin
        bool clock const csg ctmc ctmdp deadlock double dtmc endinit endinvariant endmodule endobservables endplayer
        endrewards endsystem false filter formula func global init int invariant label ma max maxmax maxmin mdp min
        minmax minmin module nondeterministic observable observables player pomdp popta prob probabilistic pta rate
        rewards smg stochastic system true ceil floor""",
    )
)


def world_model(task: Task) -> str:
    """An MDP whose variable `s` is the world's state. Each step of an act, or across slow floor, is a state too."""
    assert task.dynamics is not None
    product = build_product(build_space(task.world, _ANYTHING, any_act=True), task.dynamics)
    world = product.space.world
    names = _identifiers([f"a{number}_" * (not task.world.grid) + name for number, name in enumerate(world.actions)])
    commands = (
        f"  [{names[row // world.states]}] s={row % world.states} -> {updates};"
        for row, updates in _distributions(product.graph, product.probability)
    )
    states = np.arange(world.states)
    return _model("mdp", world, states, world.start_state, commands)


def chain_model(task: Task, policy: Policy) -> str:
    """A DTMC over the pairs of world and automaton state that the policy reaches."""
    product = task.as_planned_by(policy).true_product
    space = product.space
    chain = build_chain(product, space.gather(policy.actions))
    commands = (f"  [] s={source} -> {updates};" for source, updates in _distributions(chain.graph, chain.probability))
    return _model("dtmc", space.world, space.world_state[chain.product_state], chain.start, commands)


def _distributions(graph: Graph, probability: np.ndarray) -> Iterator[tuple[int, str]]:
    updates = [
        f"{chance:.17g}:(s'={state})" for chance, state in zip(probability.tolist(), graph.target.tolist(), strict=True)
    ]
    for row, (begin, end) in enumerate(pairwise(graph.first.tolist())):
        if end > begin:
            yield row, " + ".join(updates[begin:end])


def _model(kind: str, world: World, world_state: np.ndarray, start: int, commands: Iterator[str]) -> str:
    lines = [
        kind,
        "",
        "module robot",
        f"  s : [0..{len(world_state) - 1}] init {start};",
        *commands,
        "endmodule",
        "",
    ]
    for name, label in zip(world.names, _identifiers(world.names), strict=True):
        edges = np.flatnonzero(np.diff(world.holds(name)[world_state], prepend=False, append=False))
        ranges = [
            f"s={first}" if first == end - 1 else f"(s>={first} & s<{end})" for first, end in edges.reshape(-1, 2)
        ]
        lines.append(f'label "{label}" = {" | ".join(ranges) or "false"};')
    return "\n".join([*lines, ""])


def _identifiers(names: Sequence[str]) -> list[str]:
    """Distinct names that PRISM accepts: ASCII, with no digit first, and no keyword. One that it accepts is kept."""
    taken, identifiers = {*names, *_RESERVED}, []
    for name in names:
        identifier = re.sub(r"[^A-Za-z0-9_]|^\d", lambda match: f"_{ord(match[0]):x}_", name)
        if identifier != name or name in _RESERVED:
            while identifier in taken:
                identifier += "_"
        taken.add(identifier)
        identifiers.append(identifier)
    return identifiers
