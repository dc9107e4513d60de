"""What a lesson needs before it is read with no kernel: on paper, or in the book."""

from __future__ import annotations

import base64
import re

from minitensor.course.notebooks import Notebook

_IMAGE = re.compile(r"(?<=data:image/svg\+xml;base64,)[\w+/=]+")
_TAG = r"<[^>]*>"
_INVITATIONS = [
    "Point at an element, or click on it.",
    "Point at an op to see its lines of code.",
    "Click on a cell to read about it.",
    "Click on a node for its details.",
    "Click on a + to open that scope.",
]
# A picture may have broken the sentence into lines, each in an element of its own.
_INVITATION = re.compile(
    "|".join(rf"(?:\s|{_TAG})+".join(map(re.escape, x.split())) + " ?" for x in _INVITATIONS)
)


def without_invitations(html: str) -> str:
    """A saved output, whose pictures no longer ask to be pointed at."""

    def clean(text: str) -> str:
        return _INVITATION.sub(lambda found: "".join(re.findall(_TAG, found[0])), text)

    def clean_image(found: re.Match[str]) -> str:
        return base64.b64encode(clean(base64.b64decode(found[0]).decode()).encode()).decode()

    return clean(_IMAGE.sub(clean_image, html))


def predicted_cells(notebook: Notebook) -> set[int]:
    """The positions of the code cells whose outputs answer a **Predict** in the text above."""
    found, is_asked = set(), False
    for position, cell in enumerate(notebook["cells"]):
        if cell["cell_type"] == "markdown":
            is_asked = "**Predict" in "".join(cell["source"])
        elif is_asked:
            found.add(position)
    return found


def shows_progress(source: str) -> bool:
    """Whether a cell's output is about one learner's work, and so says nothing to a reader."""
    return bool(re.search(r"\bproject\.review\(|\bcourse\.(overview|download)\(", source))
