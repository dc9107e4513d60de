"""A learner's folder as the first release made it, but for the pictures in its saved outputs."""

import tarfile
from pathlib import Path


def unpack_version_1(folder):
    with tarfile.open(Path(__file__).with_name("lessons_1.tar.xz")) as archive:
        archive.extractall(folder, filter="data")
    return folder
