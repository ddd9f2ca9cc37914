"""Curves with bands, and work spread over the cores."""

import numpy as np
from joblib import Parallel, delayed
from matplotlib.figure import Figure

SEEDS, TUNING_SEED = range(10), 100


def each(function, cases):
    return Parallel(-1)(delayed(function)(*case) for case in cases)


def panels(*settings):
    """A figure with a panel for each dictionary of axis settings."""
    figure = Figure((5.2 * len(settings), 3.6), layout="constrained")
    return figure, [figure.add_subplot(1, len(settings), at + 1, **each) for at, each in enumerate(settings)]


def band(axes, x, runs, label):
    """The median of [runs, points], and the band from its 10th to its 90th percentile."""
    low, middle, high = np.percentile(runs, [10, 50, 90], axis=0)
    (line,) = axes.plot(x, middle, label=label)
    axes.fill_between(x, low, high, color=line.get_color(), alpha=0.2, linewidth=0)
    axes.legend(fontsize=8)
