"""From a picture to a tensor of height, width and channels, with values from 0 to 255."""

from __future__ import annotations

import importlib.util
import os
from typing import Any

import numpy as np

from minitensor.core import Array, Tensor
from minitensor.core.errors import DTypeError, InvalidArgumentError, ShapeError
from minitensor.explain.installing import install_command
from minitensor.ops import creation
from minitensor.ops.conversion import as_tensor


def from_pixels(pixels: Any, num_channels: int = 3) -> Tensor:
    """Make an int32 tensor from a Pillow image, the path of an image file, or an array.

    The channels are grey (1), red, green and blue (3), or those and opacity (4). Without opacity,
    a transparent picture is shown on white. A photo is turned the way that its camera noted. An
    array of floats runs from 0 to 1, as in matplotlib.

    >>> print(mt.from_pixels(np.array([[0, 255]], np.uint8)))
    mt.Tensor(
    [[[  0   0   0]
      [255 255 255]]], shape=(1, 2, 3), dtype=int32)
    """
    if num_channels not in (1, 3, 4):
        raise ValueError(f"num_channels is 1, 3 or 4, not {num_channels!r}.")
    if isinstance(pixels, str | os.PathLike):
        with _pillow().open(pixels) as image:
            array = _from_image(image)
    else:
        array = _from_image(pixels) if hasattr(pixels, "getexif") else as_tensor(pixels)._host_array
    rgba = _with_four_channels(_from_0_to_255(array))
    if num_channels < 4:
        opacity = rgba[..., 3:] / 255
        rgba = rgba[..., :3] * opacity + 255 * (1 - opacity)
    if num_channels == 1:
        rgba = rgba @ np.array([[0.299], [0.587], [0.114]])  # how bright each looks to the eye
    return creation.constant(np.round(rgba).astype(np.int32))


def _pillow() -> Any:
    if importlib.util.find_spec("PIL") is None:
        raise ImportError(f"Reading an image file needs Pillow: {install_command('pillow')}")
    return importlib.import_module("PIL.Image")


def _from_image(image: Any) -> Array:
    upright = importlib.import_module("PIL.ImageOps").exif_transpose(image)
    if upright.mode.startswith(("I", "F")):  # Pillow's own conversion would clip these at 255
        return np.asarray(upright)
    return np.asarray(upright.convert("RGBA"))


def _from_0_to_255(array: Array) -> Array:
    if array.dtype.kind not in "biuf":
        raise DTypeError("Pixels must be real numbers or bools.")
    values = array.astype(np.float32)
    if array.dtype.kind == "u" and array.itemsize == 2:
        return values / 257
    if array.dtype.kind in "bf" and (values <= 1).all():
        values *= 255
    if not ((values >= 0) & (values <= 255)).all():
        raise InvalidArgumentError(
            f"Pixels run from 0 to 255, or from 0.0 to 1.0, but these run from {values.min():g} to "
            f"{values.max():g}."
        )
    return values


def _with_four_channels(values: Array) -> Array:
    values = values[..., None] if values.ndim == 2 else values
    if values.ndim != 3 or not 1 <= values.shape[2] <= 4:
        raise ShapeError(
            "A picture has the shape (height, width), or (height, width, channels) with 1 to 4 "
            f"channels, not {values.shape}."
        )
    if values.shape[2] in (1, 3):
        values = np.dstack([values, np.full_like(values[..., 0], 255)])
    return values[..., [0, 0, 0, 1]] if values.shape[2] == 2 else values
