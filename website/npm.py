"""Files out of a package of npm's, which the site then serves itself."""

import shutil
import subprocess
import tarfile
import tempfile
from pathlib import Path


def copy(package: str, files: list[str], folder: Path) -> None:
    """Put some files of a package, such as "mathjax@3.2.2", in a folder."""
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        command = [shutil.which("npm"), "pack", "--silent", package]
        subprocess.run(command, cwd=scratch, check=True, stdout=subprocess.DEVNULL)
        with tarfile.open(next(Path(scratch).glob("*.tgz"))) as archive:
            for file in files:
                content = archive.extractfile(f"package/{file}").read()
                (folder / Path(file).name).write_bytes(content)
