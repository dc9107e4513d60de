"""What nbval cannot see. It runs the notebooks themselves, and compares their outputs."""

import ast
import json
import re

import nbformat
import pytest

from minitensor import _old_names, extend
from minitensor.course import folder, progress
from minitensor.viz.recording.definitions import find_definition

ROOT = folder.shipped_lessons()
NOTEBOOKS = [file for file in folder.lesson_files() if file.suffix == ".ipynb"]
PROGRAMS = [file for file in folder.lesson_files() if file.suffix in (".ipynb", ".py")]
INNER = re.compile(
    r"^minitensor\.(core|ops|kernels|runtime|autodiff|graph|compiler|state|explain)\b|\._[a-zA-Z]"
)


def code_cells(file):
    notebook = nbformat.read(ROOT / file, as_version=4)
    nbformat.validate(notebook)
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


@pytest.mark.parametrize("file", NOTEBOOKS, ids=str)
def test_every_cell_was_run_in_order(file):
    # nbval passes over the output of a cell that was saved without running.
    counts = [cell.execution_count for cell in code_cells(file)]
    assert counts == list(range(1, len(counts) + 1))


@pytest.mark.parametrize("file", NOTEBOOKS, ids=str)
def test_no_output_names_a_file_on_the_authors_machine(file):
    for cell in code_cells(file):
        for output in cell.outputs:
            text = output.get("text", "") + "".join(output.get("traceback", []))
            assert not re.search(r"[/\\]\w+\.py\b", text)


@pytest.mark.parametrize("file", NOTEBOOKS, ids=str)
def test_no_widget_is_saved(file):
    assert "vnd.jupyter.widget" not in (ROOT / file).read_text("utf-8")


@pytest.mark.parametrize("file", [file for file in NOTEBOOKS if file.parent.name], ids=str)
def test_a_lesson_gives_its_time_and_has_a_picture_and_a_way_on(file):
    assert 15 <= progress.read_lesson(ROOT, file).minutes <= 25
    outputs = [
        out.get("data", {})
        for cell in code_cells(file)
        if ".check(" not in cell.source
        for out in cell.outputs
    ]
    assert any("image/png" in data or "<img" in data.get("text/html", "") for data in outputs)
    assert "**Next:**" in nbformat.read(ROOT / file, as_version=4).cells[-1].source


def syntax_of(file):
    if file.suffix == ".py":
        return ast.parse((ROOT / file).read_text("utf-8"))
    return ast.parse("\n".join(cell.source for cell in code_cells(file)))


def imports_in(tree):
    """Each imported name, and the full name that it stands for."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            yield from ((x.asname or x.name, prefix + x.name) for x in node.names)


def full_name(node, imported):
    first, dot, rest = ast.unparse(node).partition(".")
    return imported.get(first, first) + dot + rest


def is_forwarded(name):
    package, _, last = name.rpartition(".")
    try:
        _old_names.find(package, last)
    except AttributeError:
        return bool(package) and is_forwarded(package)
    return True


@pytest.mark.parametrize("file", NOTEBOOKS, ids=str)
def test_a_listing_of_something_that_may_move_goes_by_name(file):
    tree = syntax_of(file)
    imported = dict(imports_in(tree))
    for node in ast.walk(tree):
        if isinstance(node, ast.Call) and full_name(node.func, imported).endswith("viz.source"):
            (shown,) = node.args
            if isinstance(shown, ast.Constant):
                assert find_definition(shown.value)
            else:
                assert not INNER.search(full_name(shown, imported))


@pytest.mark.parametrize("file", PROGRAMS, ids=str)
def test_no_old_name_is_used_and_ops_are_written_with_extend(file):
    tree = syntax_of(file)
    imported = dict(imports_in(tree))
    used = {full_name(x, imported) for x in ast.walk(tree) if isinstance(x, ast.Attribute)}
    used |= {name for _, name in imports_in(tree)}
    ours = [name for name in used if re.fullmatch(r"minitensor(\.\w+)+", name)]
    assert [name for name in ours if is_forwarded(name)] == []
    homes = {name.rpartition(".")[0] for name in ours if name.split(".")[-1] in extend.__all__}
    assert homes <= {"minitensor.extend"}


def test_the_tour_reaches_95_percent_through_a_kernel():
    outputs = [out for cell in code_cells(folder.first_lesson()) for out in cell.outputs]
    text = "".join(output.get("text", "") for output in outputs)
    assert int(re.findall(r"right on (\d+)%", text)[-1]) >= 95
    assert "'SparseSoftmaxCrossEntropyWithLogits': 500" in text


def test_binder_opens_the_first_lesson():
    workspace = json.loads((ROOT.parent / "binder/workspace.json").read_text(encoding="utf-8"))
    name = f"notebook:{folder.DEFAULT_NAME}/{folder.first_lesson().as_posix()}"
    assert workspace["data"]["layout-restorer:data"]["main"]["current"] == name
    assert workspace["data"][name]["data"]["path"] == name.removeprefix("notebook:")


def test_a_learner_finds_the_index():
    workspace = json.loads((ROOT.parent / "binder/workspace.json").read_text(encoding="utf-8"))
    name = f"notebook:{folder.DEFAULT_NAME}/index.ipynb"
    assert name in workspace["data"]["layout-restorer:data"]["main"]["dock"]["widgets"]
    assert workspace["data"][name]["data"]["path"] == name.removeprefix("notebook:")
    opening = nbformat.read(ROOT / folder.first_lesson(), as_version=4).cells[0].source
    assert "](../index.ipynb" in opening
