"""The inner loops of linear.py: an incomplete elimination of a chain's states, and the refinement that uses it.

A matrix is three arrays, in compressed sparse rows. The factors are (D - L)(I - U), where L and U are not negative.
"""

from ...compiled import Array, kernel


@kernel
def depths(first: Array, column: Array, weight: Array, rows: Array, depth: Array, path: Array) -> None:
    """For each state, the steps until the chain ends, if it always takes its likeliest outcome. `depth` starts as 0."""
    size = len(depth)
    for root in range(size):
        length, state = 0, root
        while state < size and not depth[state]:
            depth[state], path[length], length = 1, state, length + 1  # A cycle is cut where it closes.
            most, ending, likeliest = 0.0, 1.0, size
            if rows[state] < len(first):
                for entry in range(first[rows[state]], first[rows[state] + 1]):
                    ending -= weight[entry]
                    if column[entry] != state and weight[entry] > most:
                        most, likeliest = weight[entry], column[entry]
            state = size if ending > most else likeliest
        beyond = depth[state] if state < size else 0
        for at in range(length):
            depth[path[at]] = beyond + length - at


@kernel
def eliminate(
    chain: tuple[Array, ...],
    lower: tuple[Array, ...],
    upper: tuple[Array, ...],
    repeats: Array,
    scratch: tuple[Array, ...],
    leak: float,
    least: float,
) -> bool:
    """Eliminate the states in turn. It fails if the factors need more room than they have.

    A new transition with a chance under `least` becomes a self-loop, which keeps each row's sum: modified ILUT (Saad,
    Iterative Methods for Sparse Linear Systems, 2003, sections 10.3.5 and 10.4). A pivot is the sum of all the ways
    out, so nothing is subtracted (Grassmann, Taksar and Heyman, Operations Research 1985). `repeats` is its inverse.
    """
    (first, column, weight), (work, ends, pending) = chain, scratch
    size, below, above = len(repeats), 0, 0
    for state in range(size):
        if max(below, above) + size > len(lower[1]):
            return False
        earlier, later, ending = 0, above, 1.0
        begin, end, columns, weights, share = first[state], first[state + 1], column, weight, 1.0
        for entry in range(begin, end):
            ending -= weight[entry]
        ending, smallest = max(ending, leak), 0.0
        while True:
            for entry in range(begin, end):
                other, chance = columns[entry], share * weights[entry]
                if work[other]:
                    work[other] += chance
                elif chance > smallest and other != state:
                    work[other] = chance
                    if other < state:
                        pending[earlier], earlier = other, earlier + 1
                    else:
                        upper[1][later], later = other, later + 1
            if not earlier:
                break
            place, earlier = 0, earlier - 1
            for at in range(1, earlier + 1):
                place = at if pending[at] < pending[place] else place
            other, pending[place] = pending[place], pending[earlier]
            share, work[other], smallest = work[other], 0.0, least
            lower[1][below], lower[2][below], below = other, share, below + 1
            begin, end, columns, weights = upper[0][other], upper[0][other + 1], upper[1], upper[2]
            ending += share * ends[other]
        pivot = ending
        for entry in range(above, later):
            pivot += work[upper[1][entry]]
        repeats[state], ends[state] = 1 / pivot, ending / pivot
        for entry in range(above, later):
            upper[2][entry], work[upper[1][entry]] = work[upper[1][entry]] * repeats[state], 0.0
        lower[0][state + 1], upper[0][state + 1], above = below, later, later
    return True


@kernel
def refine_totals(
    matrices: tuple[Array, ...], repeats: Array, amounts: Array, totals: Array, step: Array, scale: float, enough: float
) -> float:
    """One step of iterative refinement, unless the residual is small `enough`. It gives the residual that it found.

    That is the largest of any state, as a share of its total plus `scale`.
    """
    (first, column, weight), lower, upper = matrices
    worst = 0.0
    for state in range(len(totals)):
        residual = amounts[state] - totals[state]
        for entry in range(first[state], first[state + 1]):
            residual += weight[entry] * totals[column[entry]]
        if abs(residual) > worst * (abs(totals[state]) + scale):
            worst = abs(residual) / (abs(totals[state]) + scale)
        for entry in range(lower[0][state], lower[0][state + 1]):
            residual += lower[2][entry] * step[lower[1][entry]]
        step[state] = residual * repeats[state]
    if worst > enough:
        for state in range(len(totals) - 1, -1, -1):
            change = step[state]
            for entry in range(upper[0][state], upper[0][state + 1]):
                change += upper[2][entry] * step[upper[1][entry]]
            step[state] = change
            totals[state] += change
    return worst


@kernel
def refine_visits(
    matrices: tuple[Array, ...], repeats: Array, starts: Array, visits: Array, step: Array, scale: float, enough: float
) -> float:
    """The same for the transposed system."""
    (first, column, weight), lower, upper = matrices
    worst = 0.0
    for state in range(len(visits)):
        step[state] = starts[state] - visits[state]
    for state in range(len(visits)):
        for entry in range(first[state], first[state + 1]):
            step[column[entry]] += weight[entry] * visits[state]
    for state in range(len(visits)):
        if abs(step[state]) > worst * (abs(visits[state]) + scale):
            worst = abs(step[state]) / (abs(visits[state]) + scale)
    if worst > enough:
        for state in range(len(visits)):
            for entry in range(upper[0][state], upper[0][state + 1]):
                step[upper[1][entry]] += upper[2][entry] * step[state]
        for state in range(len(visits) - 1, -1, -1):
            change = step[state] * repeats[state]
            for entry in range(lower[0][state], lower[0][state + 1]):
                step[lower[1][entry]] += lower[2][entry] * change
            visits[state] += change
    return worst
