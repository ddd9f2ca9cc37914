"""The report, as one self-contained HTML page. The browser draws the maps, so training does not wait for them."""

from base64 import b64encode
from pathlib import Path
from typing import Any

import numpy as np

from ..analysis.judgement import judgement
from ..analysis.rollouts import RolloutVerdict
from ..analysis.verdict import Verdict
from ..analysis.wording import in_words
from ..policy.network import NetworkPolicy
from ..policy.words import Words
from .backdrop import bounds_of, fill, map_picture, outlines
from .curve import Curve, plot_of
from .scene import MOST_STAGES_DRAWN, RISK_DECADES, Scene

_TEMPLATE = Path(__file__).with_name("report.html")


def render(scene: Scene, verdict: Verdict, curve: Curve, training: str) -> str:
    world, grid, drawing = scene.world, scene.world.grid, scene.drawing
    shapes = drawing.shapes if drawing else {}
    regions = [
        {"name": name, "colour": colour, "hazard": name in scene.hazards}
        | (
            {"outlines": outlines(shapes[name])}
            if name in shapes
            else {"cells": np.flatnonzero(world.regions[name]).tolist()}
        )
        for name, colour in scene.colours.items()
    ]
    floor = {
        "shape": grid.free.shape,
        "size": grid.cell_size,
        "bounds": bounds_of(grid),
        "free": _packed(grid.free),
        "picture": map_picture(drawing.map) if drawing and drawing.map else None,
        "regions": regions,
        "traps": scene.traps.tolist(),
        "choices": [name.lower() for name in world.actions] + [f"do {act.name}" for act in world.acts],
        "views": [
            view._asdict() | {"actions": _packed(view.actions), "risk": _packed(_decibels(view.risk))}
            for view in scene.views
        ],
        "decades": RISK_DECADES,
        "route": scene.route,
        "run": scene.run,
        "arcs": scene.arcs,
        "drawn": MOST_STAGES_DRAWN,
        "hasLaps": scene.has_laps,
    }
    return _page(scene.formula, scene.sentences, verdict, curve, training, scene, {"floor": floor})


def render_rollouts(
    policy: NetworkPolicy, verdict: RolloutVerdict, traces: list[tuple[np.ndarray, bool]], curve: Curve, training: str
) -> str:
    """Of each observation it keeps the first few numbers."""
    rollouts = [
        {"rows": rows[:: 1 + len(rows) // 2000, :8].astype(float).round(4).tolist(), "done": done}
        for rows, done in traces
    ]
    sentences = Words().task(policy.formula, policy.automaton.propositions)
    return _page(policy.formula, sentences, verdict, curve, training, None, {"rollouts": rollouts})


def _page(
    formula: str,
    sentences: list[str],
    verdict: Verdict | RolloutVerdict,
    curve: Curve,
    training: str,
    scene: Scene | None,
    data: dict[str, Any],
) -> str:
    words = dict(zip(("headline", "table", "remarks"), in_words(verdict), strict=True))
    data = data | {"curve": plot_of(curve)._asdict()}
    return fill(
        _TEMPLATE,
        formula=formula,
        sentences=sentences,
        judgement=judgement(verdict),
        training=training,
        scene=scene,
        data=data,
        **words,
    )


def _packed(numbers: np.ndarray) -> str:
    """Signed bytes, in Base64."""
    return b64encode(numbers.astype(np.int8).tobytes()).decode()


def _decibels(risk: np.ndarray) -> np.ndarray:
    return np.round(10 * np.log10(risk.clip(10.0**-RISK_DECADES)))
