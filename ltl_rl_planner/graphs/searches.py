"""The inner loops of graph.py. Each fills in arrays that it is given."""

from heapq import heappop, heappush
from math import inf

from ..compiled import Array, light_kernel


@light_kernel
def reverse(first: Array, target: Array, into: Array, source: Array, edge: Array) -> None:
    """A counting sort of the edges by target. `into` is [nodes + 2] of zeros, and ends as each node's first place."""
    size = len(into) - 2
    for node in target:
        into[node + 2] += 1
    for node in range(size):
        into[node + 2] += into[node + 1]
    for node in range(size):
        for row in range(node, len(first) - 1, size):
            for each in range(first[row], first[row + 1]):
                place = into[target[each] + 1]
                source[place], edge[place], into[target[each] + 1] = node, each, place + 1


@light_kernel
def spread(first: Array, target: Array, edge: Array, usable: Array, reached: Array, queue: Array) -> None:
    """Breadth-first search from the nodes that are `reached`. Any `edge` gives each one's place in `usable`."""
    size, head, tail = len(reached), 0, 0
    for node in range(size):
        if reached[node]:
            queue[tail], tail = node, tail + 1
    while head < tail < size:
        for row in range(queue[head], len(first) - 1, size):
            for each in range(first[row], first[row + 1]):
                if not reached[target[each]] and usable[edge[each] if len(edge) else each]:
                    reached[target[each]], queue[tail], tail = True, target[each], tail + 1
        head += 1


@light_kernel
def tarjan(first: Array, target: Array, usable: Array, component: Array, scratch: Array) -> None:
    """Strongly connected components (Tarjan, SIAM J. Computing 1972), from 1 up. `scratch` is [6 * nodes] of zeros."""
    size, rows = len(component), len(first) - 1
    order, low, path = scratch[:size], scratch[size : 2 * size], scratch[2 * size : 3 * size]
    stack, at_row, at_edge = scratch[3 * size : 4 * size], scratch[4 * size : 5 * size], scratch[5 * size :]
    seen = found = top = 0
    for root in range(size):
        depth, path[0] = (-1 if order[root] else 0), root
        while depth >= 0:
            node = path[depth]
            if not order[node]:
                seen += 1
                order[node], low[node], at_row[node], at_edge[node] = seen, seen, node, first[node]
                stack[top], top = node, top + 1
            row, each = at_row[node] + 0, at_edge[node] + 0
            while row < rows:
                if each == first[row + 1]:
                    row += size
                    each = first[min(row, rows)]
                elif usable[each] and not order[target[each]]:
                    break
                else:
                    if usable[each] and not component[target[each]]:
                        low[node] = min(low[node], low[target[each]])
                    each += 1
            if row < rows:
                at_row[node], at_edge[node], path[depth + 1], depth = row, each, target[each], depth + 1
                continue
            depth -= 1
            if low[node] == order[node]:
                found += 1
                while not component[node]:
                    component[stack[top - 1]], top = found, top - 1


@light_kernel
def dijkstra(first: Array, target: Array, edge: Array, length: Array, distance: Array, via: Array) -> None:
    """From every node that has a finite `distance`. `edge` gives each one's place in `length`, and goes into `via`."""
    heap = [(0.0, 0)][:0]  # Numba takes the type from it.
    for node in range(len(distance)):
        if distance[node] < inf:
            heappush(heap, (distance[node], node))
    while len(heap):
        so_far, node = heappop(heap)
        if so_far > distance[node]:
            continue
        nearer, end = False, first[node + 1]
        for each in range(first[node], end):
            other = target[each] + 0
            if so_far < distance[other] and so_far + length[edge[each]] < distance[other]:
                distance[other], via[other], nearer = so_far + length[edge[each]], edge[each], True
            if nearer and (each + 1 == end or target[each + 1] != other):  # Parallel edges lie together.
                heappush(heap, (distance[other], other))
                nearer = False


@light_kernel
def drop_rows(first: Array, into: Array, source: Array, edge: Array, kept: Array, left: Array, fallen: Array) -> None:
    """Clear each row of `kept` that may lead to a node with none `left`, until there is no such row."""
    size, top = len(left), 0
    for node in range(size):
        if not left[node]:
            fallen[top], top = node, top + 1
    while top:
        node, top = fallen[top - 1], top - 1
        for place in range(into[node], into[node + 1]):
            other = source[place]
            if left[other]:
                row = other + 0
                while first[row + 1] <= edge[place]:
                    row += size
                if kept[row]:
                    kept[row], left[other] = False, left[other] - 1
                    if not left[other]:
                        fallen[top], top = other, top + 1
