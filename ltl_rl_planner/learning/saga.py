"""SAGA's table of gradients (Gao et al., Appendix A)."""

import torch
from torch import Tensor


class Saga:
    """The last gradient seen of each data point, and their mean."""

    def __init__(self, points: int, like: Tensor) -> None:
        self.table = like.new_zeros(points, len(like))
        self.mean = torch.zeros_like(like)

    def estimate(self, point: int, gradient: Tensor, weight: float = 1.0) -> Tensor:
        """Equations (20) and (21), where `weight` is 1 / (n p_i), and line 25. The estimate overwrites `gradient`."""
        change = gradient.sub_(self.table[point])
        self.table[point] += change
        self.mean.add_(change, alpha=1 / len(self.table))
        return torch.add(self.mean, change, alpha=weight - 1 / len(self.table), out=change)

    def refresh_mean(self) -> None:
        """A running mean drifts by rounding, and that would bias every estimate."""
        torch.mean(self.table, 0, out=self.mean)


def stationarity_gap(*tables: Saga) -> float:
    """Equation (23), the squared norm of the whole gradient, as the tables last saw it."""
    return sum(float(table.mean.square().sum()) for table in tables)
