"""Naming each Variable by the attributes that lead to it, such as "model/layers/0/kernel".

A Variable's own name will not do, since many are called "kernel", or just "Variable".
"""

from __future__ import annotations

from collections import deque
from typing import Any

from minitensor.autodiff.variable import Variable
from minitensor.state.module import items_of

SLOT = "/@"  # "layers/0/kernel/@optimizer/momentum" is what that optimizer keeps for that kernel


def find_objects(root: Any) -> dict[str, Any]:
    """All that can be reached, by path. What is shared goes by its shortest path."""
    found, seen, pending = {}, {id(root)}, deque([("", root)])
    while pending:
        path, item = pending.popleft()
        if path in found:
            raise ValueError(f"Two things would be saved as {path!r}. Give them different keys.")
        found[path] = item
        children = list(item._children().items()) if is_owner(item) else items_of(item)
        for name, child in sorted(children, key=lambda pair: str(pair[0])):
            is_worth_a_look = isinstance(child, Variable) or is_owner(child) or items_of(child)
            if is_worth_a_look and id(child) not in seen:
                seen.add(id(child))
                pending.append((f"{path}/{_escape(name)}".removeprefix("/"), child))
    return found


def find_variables(objects: dict[str, Any]) -> dict[str, Variable]:
    """The Variables among these objects, and what the optimizers among them keep for those."""
    variables = {path: x for path, x in objects.items() if isinstance(x, Variable)}
    slots = {
        f"{path}{SLOT}{owner}/{name}": slot
        for owner, optimizer in objects.items()
        if is_optimizer(optimizer)
        for path, variable in variables.items()
        for name, slot in optimizer._slots_of(variable).items()
    }
    return variables | slots


def is_optimizer(item: Any) -> bool:
    """Whether it keeps Variables on behalf of other Variables."""
    return is_owner(item) and hasattr(item, "_slots_of")


def is_owner(item: Any) -> bool:
    """Whether it names its own parts, as a Module does."""
    return callable(getattr(type(item), "_children", None))


def _escape(name: Any) -> str:
    return str(name).replace("%", "%25").replace("/", "%2F").replace("@", "%40") or "%"
