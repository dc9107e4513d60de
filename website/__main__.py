"""Build the site as a folder of static files.

uv run --group site python -m website
"""

import argparse
import shutil
import sys
import tempfile
from pathlib import Path

from website import book, lite, pyodide

MARK = ".nojekyll"  # GitHub Pages wants it, and it tells a site from any other folder


def main() -> None:
    """An earlier site is replaced only when the new one is whole."""
    parser = argparse.ArgumentParser(prog="python -m website", description=__doc__.split("\n")[0])
    parser.add_argument("folder", nargs="?", type=Path, default=Path("_site"))
    parser.add_argument(
        "--offline",
        action="store_true",
        help="use no other host, and so go without matplotlib, Pillow, pandas and safetensors",
    )
    options = parser.parse_args()
    target = options.folder.resolve()
    if target.exists() and not _may_replace(target):
        sys.exit(f"{target} holds something that is not a site. Name another folder.")
    if shutil.which("npm") is None:
        sys.exit("Building the site needs npm, which comes with Node.js.")
    with tempfile.TemporaryDirectory() as scratch:
        site = Path(scratch, "site")
        book.build(site)
        lite.build(site / "course")
        pyodide.build(site / "course" / lite.PYODIDE, offline=options.offline)
        (site / MARK).touch()
        if target.exists():
            shutil.rmtree(target)
        shutil.move(site, target)
    print(f"The site is in {target}. To see it:\n    python -m http.server -d {options.folder}")


def _may_replace(target: Path) -> bool:
    is_site = all((target / name).exists() for name in (MARK, "course/jupyter-lite.json"))
    return is_site or (target.is_dir() and not any(target.iterdir()))


if __name__ == "__main__":
    main()
