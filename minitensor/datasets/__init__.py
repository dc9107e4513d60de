"""Small data sets that ship with the package. `CREDITS.md`, in this folder, says who made them."""

from importlib import resources as _resources

import numpy as _np

from minitensor.core import Array as _Array

__all__ = ["digits", "mnist_5k", "python_reference"]


def digits() -> tuple[tuple[_Array, _Array], tuple[_Array, _Array]]:
    """Load 1,797 handwritten digits, as `(x_train, y_train), (x_test, y_test)`.

    All four are uint8 NumPy arrays, as Keras gives for MNIST. An image is 8 by 8 pixels, each from
    0 (paper) to 16 (ink), so divide by 16 and not by 255. The split is the same on every call.

    The data is "Optical Recognition of Handwritten Digits", by E. Alpaydin and C. Kaynak, from the
    UCI Machine Learning Repository, under the licence CC BY 4.0.

    >>> (x_train, y_train), (x_test, y_test) = mt.datasets.digits()
    >>> x_train.shape, y_train.shape, x_test.shape
    ((1437, 8, 8), (1437,), (360, 8, 8))
    """
    return _load_images("digits.npz")


def mnist_5k() -> tuple[tuple[_Array, _Array], tuple[_Array, _Array]]:
    """Load 5,000 of MNIST's handwritten digits, as `(x_train, y_train), (x_test, y_test)`.

    All four are uint8 NumPy arrays. An image is 28 by 28 pixels, from 0 (paper) to 255 (ink). The
    data is by Y. LeCun, C. Cortes and C. Burges, under the licence CC BY-SA 3.0.

    >>> (x_train, y_train), (x_test, y_test) = mt.datasets.mnist_5k()
    >>> x_train.shape, x_test.shape
    ((4000, 28, 28), (1000, 28, 28))
    """
    return _load_images("mnist_5k.npz")


def python_reference() -> str:
    """Load English prose from Python's language reference, in ASCII, with a paragraph on each line.

    It is the Python Software Foundation's, under the PSF License Version 2.

    >>> mt.datasets.python_reference()[:18]
    'These equivalences'
    """
    return (_resources.files(__name__) / "python_reference.txt").read_text("utf-8")


def _load_images(name: str) -> tuple[tuple[_Array, _Array], tuple[_Array, _Array]]:
    with (_resources.files(__name__) / name).open("rb") as file, _np.load(file) as data:
        return (data["x_train"], data["y_train"]), (data["x_test"], data["y_test"])
