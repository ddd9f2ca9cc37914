"""What a policy is to optimise; see docs/method.md. To add one, subclass Objective and name it in registry.py."""

import numpy as np

from ...registry import OBJECTIVES
from ..prices import Prices
from ..product import Product
from .base import Objective, Plan


def find_objective(name: str) -> type[Objective]:
    return OBJECTIVES[name].load()


def plan(
    product: Product, name: str, prices: Prices, tries: np.ndarray | None = None, guess: np.ndarray | None = None
) -> Plan:
    """Set an objective up on a product, and solve it. See Objective.plan."""
    return find_objective(name).plan(product, prices, tries, guess)
