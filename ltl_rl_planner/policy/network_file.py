"""A network policy's file: its format, and the checks that a damaged one cannot pass."""

from typing import Any

import numpy as np

from ..storage.archive import pack, require_below, require_shape
from .features import Features, Part
from .file import automaton_arrays, automaton_in
from .network import NetworkPolicy, QFunction, commitment_broken

FORMAT_VERSION = 3  # Of a policy's file. A table needs only version 2.


def q_arrays(q: QFunction) -> dict[str, np.ndarray]:
    layers = {f"layer{at}": each for at, each in enumerate(q.layers)}
    return (
        q.features._asdict() | layers | {"weight": q.weight, "bias": q.bias, "restlessness": np.array(q.restlessness)}
    )


def q_in(arrays: dict[str, np.ndarray]) -> QFunction:
    layers = tuple(arrays[f"layer{at}"] for at in range(sum(name.startswith("layer") for name in arrays)))
    features = Features(*(arrays[name] for name in Features._fields))
    return QFunction(features, layers, arrays["weight"], arrays["bias"], float(arrays["restlessness"]))


def encode(policy: NetworkPolicy) -> bytes:
    automaton = policy.automaton
    header = {
        "formula": policy.formula,
        "spaces": policy.spaces,
        "parts": policy.parts,
        "shortfall": policy.shortfall,
        "propositions": automaton.propositions,
        "initial": automaton.initial,
    }
    arrays = automaton_arrays(automaton) | q_arrays(policy.q) | {"action_values": policy.action_values}
    return pack("policy", FORMAT_VERSION, header, arrays)


def decode(header: dict[str, Any], arrays: dict[str, np.ndarray]) -> NetworkPolicy:
    """Within `unpack`. A trial run shows that the layers fit together."""
    automaton, q = automaton_in(header, arrays), q_in(arrays)
    parts = tuple(Part(tuple(path), size) for path, size in header["parts"])
    require_shape(q.bias, automaton.states, len(commitment_broken(automaton)), len(arrays["action_values"]))
    require_shape(q.weight, *q.bias.shape, q.weight.shape[-1])
    require_below(q.features.column, numbers := sum(part.size for part in parts))
    if not np.isfinite(q.logits(np.zeros((1, numbers), np.float32), np.array([automaton.initial]))).all():
        raise ValueError("a weight is not a number")
    actions, shortfall = arrays["action_values"], tuple(header["shortfall"])
    return NetworkPolicy(header["formula"], header["spaces"], automaton, parts, q, actions, shortfall)
