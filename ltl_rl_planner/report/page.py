"""The report, as one self-contained HTML page. The browser draws the maps, so training does not wait for them."""

from base64 import b64encode
from pathlib import Path

import jinja2
import numpy as np

from ..analysis.verdict import Verdict
from ..analysis.wording import headline, remarks, table
from .curve import Curve, plot_of
from .scene import RISK_DECADES, Scene


def render(scene: Scene, verdict: Verdict, curve: Curve, training: str) -> str:
    world, grid = scene.world, scene.world.grid
    data = {
        "shape": grid.free.shape,
        "free": _packed(grid.free),
        "start": world.start,
        "regions": [[scene.colours[name], np.flatnonzero(cells).tolist()] for name, cells in world.regions.items()],
        "views": [{"actions": _packed(view.actions), "risk": _packed(_decibels(view.risk))} for view in scene.views],
        "decades": RISK_DECADES,
        "run": scene.run,
        "curve": plot_of(curve).points,
    }
    template = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined).from_string(
        Path(__file__).with_name("report.html").read_text("utf-8")
    )
    words = {"headline": headline(verdict), "table": table(verdict), "remarks": remarks(verdict), "training": training}
    return template.render(scene=scene, verdict=verdict, data=data, **words)


def _packed(numbers: np.ndarray) -> str:
    """Signed bytes, in Base64."""
    return b64encode(numbers.astype(np.int8).tobytes()).decode()


def _decibels(risk: np.ndarray) -> np.ndarray:
    return np.round(10 * np.log10(risk.clip(10.0**-RISK_DECADES)))
