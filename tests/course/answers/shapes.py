"""Other answers to the exercises of the chapter on shapes."""

import math

import numpy as np

import minitensor as mt
from tests.course.answers.marks import right, wrong


@right("flatten_each")
def multiplies_the_later_sizes(batch):
    return mt.reshape(batch, [-1, math.prod(batch.shape[1:])])


@wrong("flatten_each")
def squeezes_the_result(batch):
    return mt.squeeze(mt.reshape(batch, [len(batch), -1]))


@right("interleave")
def expands_each_channel(left, right):
    return mt.reshape(mt.concat([mt.expand_dims(x, 1) for x in (left, right)], 1), [-1])


@wrong("interleave", "loop")
def loops_over_the_samples(left, right):
    return mt.stack([x for pair in zip(left, right, strict=True) for x in pair])


@right("enlarge")
def doubles_the_shape_in_a_comprehension(image):
    wide = mt.stack([image, image], axis=2)
    return mt.reshape(mt.stack([wide, wide], axis=1), [2 * s for s in image.shape])


def repeat(x, axis):
    return mt.stack([x, x], axis=axis)


@right("enlarge")
def has_its_own_repeat(image):
    height, width = image.shape
    return mt.reshape(repeat(repeat(image, 2), 1), [2 * height, 2 * width])


@right("enlarge")
def doubles_one_axis_at_a_time(image):
    for axis in range(2):
        shape = list(image.shape)
        shape[axis] *= 2
        image = mt.reshape(mt.stack([image, image], axis=axis + 1), shape)
    return image


@wrong("enlarge", "`repeat`")
def uses_the_librarys_repeat(image):
    return mt.repeat(mt.repeat(image, 2, axis=0), 2, axis=1)


@wrong("enlarge", "`repeat`")
def uses_numpys_repeat(image):
    return mt.constant(image.numpy().repeat(2, 0).repeat(2, 1))


@right("enlarge")
def uses_kron(image):
    return mt.constant(np.kron(image.numpy(), np.ones((2, 2), image.numpy().dtype)))


@wrong("enlarge", "loop")
def loops_over_the_rows(image):
    return mt.stack([mt.reshape(mt.stack([row, row], 1), [-1]) for row in image for _ in range(2)])


@right("channels_last")
def stacks_the_channels(batch):
    return mt.stack([batch[:, channel] for channel in range(batch.shape[1])], axis=-1)


@wrong("channels_last")
def assumes_three_channels(batch):
    return mt.stack([batch[:, 0], batch[:, 1], batch[:, 2]], axis=-1)


@right("turn_clockwise")
def turns_in_numpy(photo):
    return mt.constant(np.rot90(photo.numpy(), -1))


@wrong("turn_clockwise")
def reverses_the_channels_too(photo):
    return mt.transpose(photo, [1, 0, 2])[:, ::-1, ::-1]


@right("patches")
def counts_patches_in_a_comprehension(image, size):
    rows, columns = [length // size for length in image.shape]
    split = mt.reshape(image, [rows, size, columns, size])
    return mt.reshape(mt.transpose(split, [0, 2, 1, 3]), [rows * columns, size, size])


@wrong("patches")
def swaps_height_and_width(image, size):
    split = mt.reshape(image, [-1, size, len(image) // size, size])
    return mt.reshape(mt.transpose(split, [0, 2, 1, 3]), [-1, size, size])


@wrong("patches", "loop")
def loops_over_the_patches(image, size):
    h, w = image.shape
    return mt.stack(
        [image[i : i + size, j : j + size] for i in range(0, h, size) for j in range(0, w, size)]
    )


@right("fade")
def moves_the_batch_axis_last(images, strengths):
    return mt.transpose(mt.transpose(images) * strengths)


@wrong("fade", "loop")
def loops_over_the_images(images, strengths):
    return mt.stack([images[i] * strengths[i] for i in range(images.shape[0])])


@right("mean_error")
def squeezes_both(forecast, measured):
    return mt.reduce_mean(abs(mt.squeeze(forecast) - mt.squeeze(measured)))


@wrong("mean_error")
def takes_abs_before_subtracting(forecast, measured):
    return squeezes_both(abs(forecast), abs(measured))


@wrong("mean_error")
def squeezes_one_or_the_other(forecast, measured):
    if forecast.rank == 2:
        forecast = forecast[:, 0]
    elif measured.rank == 2:
        measured = measured[:, 0]
    return mt.reduce_mean(abs(forecast - measured))


def squared_distances(centres, height, width):
    i, j = mt.range(height)[:, mt.newaxis], mt.range(width)
    row, column = [mt.reshape(centres[:, axis], [-1, 1, 1]) for axis in range(2)]
    return (i - row) ** 2 + (j - column) ** 2


@right("discs")
def splits_the_centres_in_a_comprehension(centres, radii, height, width):
    return squared_distances(centres, height, width) <= mt.reshape(radii, [-1, 1, 1]) ** 2


@right("discs")
def compares_roots(centres, radii, height, width):
    distances = mt.sqrt(mt.cast(squared_distances(centres, height, width), mt.float32))
    return distances <= mt.cast(radii, mt.float32)[:, None, None]


@wrong("discs")
def draws_diamonds(centres, radii, height, width):
    i, j = mt.range(height)[:, None], mt.range(width)
    steps = abs(i - centres[:, 0, None, None]) + abs(j - centres[:, 1, None, None])
    return steps <= radii[:, None, None]
