"""The nodes that a best-first tree could split next, as a binary heap.

Nodes are numbered in the order in which they came to be, left before right. Of equal gains, the earliest wins.
"""

from gpuforest.kernels.cpu.compiler import step
from gpuforest.kernels.layout import Array


@step
def _is_better(node: int, other: int, gains: Array) -> bool:
    return gains[node] > gains[other] or (gains[node] == gains[other] and node < other)


@step
def offer(heap: Array, size: int, node: int, gains: Array) -> int:
    place = size
    while place > 0 and _is_better(node, heap[(place - 1) // 2], gains):
        heap[place] = heap[(place - 1) // 2]
        place = (place - 1) // 2
    heap[place] = node
    return size + 1


@step
def drop_first(heap: Array, size: int, gains: Array) -> int:
    last, place = heap[size - 1], 0
    while 2 * place + 1 < size - 1:
        below = 2 * place + 1
        if below + 1 < size - 1 and _is_better(heap[below + 1], heap[below], gains):
            below += 1
        if _is_better(last, heap[below], gains):
            break
        heap[place] = heap[below]
        place = below
    heap[place] = last
    return size - 1
