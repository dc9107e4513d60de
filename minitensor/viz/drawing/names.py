"""Finding a node by a name that is typed: in full, as it is drawn, or without its scopes."""

from __future__ import annotations

import fnmatch
import glob
import re
from collections.abc import Callable, Sequence

from minitensor.viz.drawing import lettering
from minitensor.viz.drawing.diagrams import Node


def find(typed: str, nodes: Sequence[Node], kind: str) -> list[str]:
    """The keys of the nodes that fit a name best. The key of a scope ends in a slash."""
    name = _bare(typed)
    pattern = glob.escape(name).replace("...", "*").replace("…", "*")  # a name that was shortened
    tests: list[Callable[[Node], bool]] = [
        lambda node: node.key == typed.strip(" +"),
        lambda node: typed.strip() == node.title,
        lambda node: name == _bare(node.key),
        lambda node: fnmatch.fnmatchcase(_bare(node.title), pattern),
        lambda node: fnmatch.fnmatchcase(f"/{_bare(node.key)}", f"*/{pattern}"),
        # The card of a node that reads or changes a Variable names it too.
        lambda node: fnmatch.fnmatchcase(node.subtitle.replace(" ", "/"), f"*/{pattern}"),
    ]
    for fits in tests:
        if found := [node.key for node in nodes if fits(node)]:
            return found
    raise ValueError(f"There is no {kind} {lettering.shorten(typed.strip(), 60)!r}.")


def _bare(name: str) -> str:
    """Without the + and the slash of a scope, and the :0 of a tensor."""
    return re.sub(r":\d*$", "", name.strip(" +")).rstrip("/")
