"""The report's pictures as files, drawn by matplotlib."""

import io
import math
import re
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import LinearSegmentedColormap, LogNorm, to_rgb
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from PIL import Image

from ..storage.files import write_atomically
from ..world.grid import MOVES
from .curve import Curve, plot_of
from .scene import MOST_STAGES_DRAWN, RISK_DECADES, Scene, View

_BLUE, _WALL = "#1a5fb4", (0.4, 0.4, 0.4)
_MOST_PANELS, _MOST_FRAMES = 12, 120


def write_pictures(scene: Scene, curve: Curve, folder: Path, suffix: str) -> None:
    metrics = {"world": world_figure, "policy": policy_figure, "risk": risk_figure, "automaton": automaton_figure}
    for name, draw in metrics.items():
        save(draw(scene), folder / f"{name}.{suffix}")
    if curve:
        figure = Figure((6, 3.2), layout="constrained")
        x_label, y_label, points = plot_of(curve)
        figure.subplots(subplot_kw={"xlabel": x_label, "ylabel": y_label}).plot(*np.transpose(points), color=_BLUE)
        save(figure, folder / f"curve.{suffix}")
    write_atomically(folder / "run.gif", run_gif(scene))


def save(figure: Figure, path: Path) -> None:
    figure.savefig(content := io.BytesIO(), format=path.suffix[1:], dpi=110)
    write_atomically(path, content.getvalue())


def _wrapped(title: str) -> str:
    return re.sub(r"(?<=[,;]) ", "\n", title)


def _panels(scene: Scene, count: int, inches: float = 2.6) -> tuple[Figure, list[Any]]:
    rows, columns = scene.world.grid.free.shape
    side, across = max(inches, min(9, max(rows, columns) / 12)) / max(rows, columns), min(count, 4)
    down = math.ceil(count / across)
    figure = Figure((across * columns * side + 1.4, down * (rows * side + 0.4)), layout="constrained")
    return figure, [figure.add_subplot(down, across, at + 1, xticks=[], yticks=[]) for at in range(count)]


def _floor(scene: Scene, figure: Figure, panels: list[Any]) -> None:
    grid = scene.world.grid
    image = np.where(grid.free[..., None], 1.0, _WALL)
    for name, colour in scene.colours.items():
        image[tuple(grid.places[scene.world.regions[name]].T)] = np.add(to_rgb(colour), 0.6) / 1.6
    for axes in panels:
        axes.imshow(image, interpolation="nearest")
        axes.plot(*grid.places[scene.world.start, ::-1], "o", color=_BLUE, fillstyle="none", markersize=13)
    handles = [Patch(color=colour) for colour in scene.colours.values()]
    figure.legend(handles, list(scene.colours), loc="outside right upper", frameon=False)


def _arrows(scene: Scene, view: View, axes: Any) -> None:
    known = (view.actions >= 0) & (view.actions < len(scene.world.actions))
    (rows, columns), (down, right) = (
        scene.world.grid.places[known].T,
        np.array(list(MOVES.values()))[view.actions[known]].T,
    )
    style = {"angles": "xy", "scale_units": "xy", "scale": 1.6, "units": "xy", "width": 0.09, "pivot": "middle"}
    axes.quiver(columns, rows, right, down, **style)
    axes.set_title(_wrapped(view.title), fontsize=9)


def world_figure(scene: Scene) -> Figure:
    figure, panels = _panels(scene, 1, inches=3.5)
    _floor(scene, figure, panels)
    return figure


def policy_figure(scene: Scene) -> Figure:
    figure, panels = _panels(scene, min(len(scene.views), _MOST_PANELS))
    _floor(scene, figure, panels)
    for view, axes in zip(scene.views, panels, strict=False):
        _arrows(scene, view, axes)
    return figure


def risk_figure(scene: Scene) -> Figure:
    (figure, panels), grid, least = (
        _panels(scene, min(len(scene.views), _MOST_PANELS)),
        scene.world.grid,
        10.0**-RISK_DECADES,
    )
    heat = LinearSegmentedColormap.from_list("heat", ["#ffffff", "#f2a541", "#a4161a"])
    for view, axes in zip(scene.views, panels, strict=False):
        risk = np.full(grid.free.shape, np.nan)
        risk[grid.free] = np.where(view.actions >= 0, view.risk.clip(least), np.nan)
        axes.imshow(np.where(grid.free[..., None], 0.87, _WALL), interpolation="nearest")
        image = axes.imshow(risk, cmap=heat, norm=LogNorm(least, 1), interpolation="nearest")
        axes.set_title(_wrapped(view.title), fontsize=9)
    figure.colorbar(image, ax=panels, aspect=40, label=f"risk of a violation or a trap {scene.horizon}")
    return figure


def automaton_figure(scene: Scene) -> Figure:
    """The stages in a row. Arcs go forwards above it, and backwards below."""
    spans, views = [0, *(arc.target - arc.source for arc in scene.arcs)], scene.views[:MOST_STAGES_DRAWN]
    low, high = 0.2 * min(spans) - 0.4, 0.2 * max(spans) + 0.4
    figure = Figure((1.9 * len(views), 1.9 * (high - low)))
    axes = figure.add_axes(
        (0, 0, 1, 1), xlim=(-0.5, len(views) - 0.5), ylim=(low, high), frameon=False, xticks=[], yticks=[]
    )
    for source, target, label in scene.arcs:
        style = {"arrowstyle": "-|>", "connectionstyle": "arc3,rad=-0.4", "color": "grey", "shrinkA": 35, "shrinkB": 35}
        axes.annotate("", (target, 0), (source, 0), arrowprops=style)
        box = {"color": "white", "pad": 0}
        axes.text((source + target) / 2, 0.2 * (target - source), label, ha="center", va="center", fontsize=8, bbox=box)
    for at, view in enumerate(views):
        frame = {"boxstyle": "round", "facecolor": "#eef3fa", "linewidth": 1 + 2 * view.ends}
        axes.text(at, 0, _wrapped(view.title), ha="center", va="center", fontsize=8, bbox=frame)
    return figure


def run_gif(scene: Scene) -> bytes:
    figure = world_figure(scene)
    canvas, axes = FigureCanvasAgg(figure), figure.axes[0]
    title = axes.set_title(" ", fontsize=10)
    (trail,) = axes.plot([], [], "-o", color=_BLUE, markevery=[-1], markersize=10)
    canvas.draw()
    figure.set_layout_engine("none")
    rows, columns = scene.world.grid.places[[moment.cell for moment in scene.run]].T
    frames = []
    for step in np.unique(np.linspace(0, len(rows) - 1, _MOST_FRAMES).astype(int)):
        trail.set_data(columns[: step + 1], rows[: step + 1])
        laps = f"laps {scene.run[step].laps}, " * scene.has_laps
        title.set_text(f"step {step}, {laps}violations {scene.run[step].violations}")
        canvas.draw()
        frames.append(Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB"))
    frames[0].save(content := io.BytesIO(), "GIF", save_all=True, append_images=frames[1:], duration=200, loop=0)
    return content.getvalue()
