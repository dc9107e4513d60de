"""Which nodes can share one nest of loops.

A nest runs over a *space*, such as 64 examples by 10 classes. Its last axes may make up a *row*.
A row is short enough to stay in the cache, so the nest can pass over it several times: once for
its maximum, once for a sum, and once more to write the result. There are three kinds of node:

- those with a value for each element of the space;
- those with a value for each row: a reduction of the row, and arithmetic on that;
- sums over any other axes. These are not complete until the nest ends, so it cannot use them.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

from minitensor.compiler.codegen import formulas
from minitensor.compiler.lowering import FLOATS
from minitensor.compiler.program import has_shapes, shape, size
from minitensor.core import dtypes
from minitensor.graph.nodes import Operation
from minitensor.ops.reductions.reducing import Max, Sum

# The axes along which a tensor varies, each with its size. They count from the end, as
# broadcasting does, and those of size 1 are left out.
Extent: TypeAlias = tuple[tuple[int, int], ...]

INDICES = "ijklmpqr"  # one for each axis of a space
FEW_ELEMENTS = 64  # so few that a loop which does not vectorize still beats a call to NumPy


class Nest(NamedTuple):
    space: Extent
    rows: Extent | None  # the axes that number the rows, if there are rows


def extent(x: Any) -> Extent:
    """The extent of a tensor."""
    return tuple((axis, shape(x)[axis]) for axis in range(-len(shape(x)), 0) if shape(x)[axis] != 1)


def is_reduction(node: Operation) -> bool:
    """Whether it is one of the two reductions that lowering leaves."""
    return isinstance(node.primitive, Sum | Max)


def work(node: Operation) -> Extent:
    """What a node has to loop over."""
    return extent(node.inputs[0] if is_reduction(node) else node.outputs[0])


def can_loop(node: Operation) -> bool:
    """Whether a generated loop can do this node's work, and do it well."""
    return (is_reduction(node) or formulas.is_elementwise(node.primitive)) and not obstacle(node)


def obstacle(node: Operation) -> str:
    """What keeps a reduction or an elementwise op out of every loop, if anything does."""
    if not has_shapes(node):
        return "its shape depends on the data"
    if not all(map(size, node.inputs)) or len(work(node)) > len(INDICES):
        return f"it is empty, or has more than {len(INDICES)} axes"
    if isinstance(node.primitive, Max):
        is_of_rows = _numbers_rows(extent(node.outputs[0]), work(node))
        fits = is_of_rows and node.inputs[0].dtype is dtypes.float32
        return "" if fits else "a loop finds only the largest of each row, in float32"
    if isinstance(node.primitive, Sum):
        return "" if node.inputs[0].dtype in FLOATS else "a loop sums only float32 and float64"
    try:
        terms = formulas.formula(node).walk()
    except formulas.NoFormulaError as error:
        return str(error)
    slow = [x for x in terms if x.kind in formulas.ONE_AT_A_TIME and not x.is_series]
    if slow and size(node.outputs[0]) > FEW_ELEMENTS:
        return f"for {slow[0].dtype}, NumPy's {slow[0].kind} is faster than a loop's"
    return ""


def _numbers_rows(part: Extent, space: Extent) -> bool:
    return 0 < len(part) < len(space) and part == space[: len(part)]


def find_nest(nodes: Sequence[Operation]) -> Nest | None:
    """The nest that can run all these nodes, if there is one."""
    space = max(map(work, nodes), key=len)
    used = {id(x) for node in nodes for x in node.inputs}
    rows = set()
    for node in nodes:
        result = extent(node.outputs[0])
        if is_reduction(node) and work(node) != space:
            return None
        if _numbers_rows(result, space):
            rows.add(result)
        elif id(node.outputs[0]) in used if is_reduction(node) else result != space:
            return None
    return None if len(rows) > 1 else Nest(space, rows.pop() if rows else None)
