"""The exercises of the chapter on shapes. Reading on gives the solutions away."""

import math

import minitensor as mt
from minitensor.course import exercise


def counting(*shape, dtype=mt.int32):
    """A tensor whose elements all differ, so that any wrong order shows."""
    return mt.cast(mt.reshape(mt.range(1, math.prod(shape) + 1), shape), dtype)


# Reshape


@exercise(
    lambda: [
        (counting(2, 2, 3),),
        (counting(1, 4, 5),),
        (counting(3, 5, dtype=mt.float32),),
        (counting(3, 2, 4, 2),),
    ],
    hints=[
        "One size of the result is a size of `batch`. Read it from `batch.shape`.",
        "The other size is whatever is left.",
    ],
)
def flatten_each(batch):
    return mt.reshape(batch, [batch.shape[0], -1])


@flatten_each.mistake("That puts the whole batch on one axis. Keep one row for each example.")
def _(batch):
    return mt.reshape(batch, [-1])


@flatten_each.mistake("You kept the last axis. Keep the first one, which counts the examples.")
def _(batch):
    return mt.reshape(batch, [-1, batch.shape[-1]])


@flatten_each.mistake("The two sizes are the wrong way round. The number of examples comes first.")
def _(batch):
    return mt.reshape(batch, [-1, batch.shape[0]])


@exercise(
    lambda: [
        (mt.constant([1, 2, 3]), mt.constant([10, 20, 30])),
        (mt.constant([0.5, 0.25, 0.0, -0.25, -0.5]), mt.constant([1.0, 2.0, 3.0, 4.0, 5.0])),
    ],
    hints=[
        "Which matrix has the answer as its reading order?",
        "Each row of that matrix holds one left and one right. Section 5 has a picture of it.",
    ],
    without=["loops"],
)
def interleave(left, right):
    pairs = mt.stack([left, right], axis=1)
    return mt.reshape(pairs, [-1])


@interleave.mistake(
    "All of `left` comes before all of `right`. To get them in turns, make each one a column of a "
    "matrix, and then flatten it."
)
def _(left, right):
    return mt.concat([left, right], axis=0)


@interleave.mistake("The reading order is right. Now flatten the pairs into one axis.")
def _(left, right):
    return mt.stack([left, right], axis=1)


@exercise(
    lambda: [(counting(2, 3),), (counting(4, 2, dtype=mt.uint8),), (counting(1, 7),)],
    hints=[
        "Do one direction at a time. To double the width, interleave each row with itself.",
        "A stack of the image with itself repeats whatever lies to the right of the new axis: "
        "the whole image, each row, or each pixel.",
        "Aim for the shape `(h, 2, w, 2)`. Its reading order is that of the answer.",
    ],
    without=["loops", "repeat", "tile", "gather"],
)
def enlarge(image):
    height, width = image.shape
    pixels_twice = mt.stack([image, image], axis=2)  # (h, w, 2)
    rows_twice = mt.stack([pixels_twice, pixels_twice], axis=1)  # (h, 2, w, 2)
    return mt.reshape(rows_twice, [2 * height, 2 * width])


@enlarge.mistake("That is four copies of the whole image. Each pixel must be next to its copies.")
def _(image):
    return mt.tile(image, [2, 2])


@enlarge.mistake(
    "In your reading order, each pixel comes four times. It should come twice, and then the whole "
    "row should come again."
)
def _(image):
    height, width = image.shape
    return mt.reshape(mt.stack([image] * 4, axis=2), [2 * height, 2 * width])


@enlarge.mistake("The width is right. But the whole image repeats downward, in place of each row.")
def _(image):
    return mt.tile(mt.repeat(image, 2, axis=1), [2, 1])


# Transpose


@exercise(
    lambda: [(counting(1, 3, 2, 4),), (counting(2, 4, 3, 5, dtype=mt.uint8),)],
    hints=[
        "Number the old axes: photo is 0, channel is 1, row is 2, and column is 3.",
        "Write the names in the order that you want, and replace each by its old number.",
    ],
)
def channels_last(batch):
    return mt.transpose(batch, [0, 2, 3, 1])


@channels_last.mistake(
    "The shape is right, but the reading order has not changed, so the colours are mixed up. "
    "This needs a transpose."
)
def _(batch):
    count, channels, height, width = batch.shape
    return mt.reshape(batch, [count, height, width, channels])


@channels_last.mistake(
    "That is the opposite permutation. `perm[i]` says where axis `i` of the result comes from, "
    "not where the old axis `i` goes."
)
def _(batch):
    return mt.transpose(batch, [0, 3, 1, 2])


@channels_last.mistake("The channels are last, but the rows and the columns have changed places.")
def _(batch):
    return mt.transpose(batch, [0, 3, 2, 1])


@exercise(
    lambda: [(counting(2, 3, 1),), (counting(4, 2, 3, dtype=mt.uint8),)],
    hints=[
        "Transpose the small example on paper. How does that differ from the answer?",
        "The channel axis must stay last. The slice `::-1` reverses an axis.",
    ],
)
def turn_clockwise(photo):
    return mt.transpose(photo, [1, 0, 2])[:, ::-1]


@turn_clockwise.mistake("That is a mirror image of the answer. One axis must still be reversed.")
def _(photo):
    return mt.transpose(photo, [1, 0, 2])


@turn_clockwise.mistake("That turns it the other way. Reverse the other axis.")
def _(photo):
    return mt.transpose(photo, [1, 0, 2])[::-1]


@exercise(
    lambda: [
        (counting(2, 4), 2),
        (counting(4, 6), 2),
        (counting(6, 12, dtype=mt.float32), 3),
    ],
    hints=[
        "This is the sheet of section 4, taken apart again. Do its three steps backward.",
        "Split both axes at once, into: patch row, pixel row, patch column, pixel column.",
        "Bring the two patch axes next to each other, and merge them.",
    ],
    without=["loops"],
)
def patches(image, size):
    height, width = image.shape
    split = mt.reshape(image, [height // size, size, width // size, size])
    reordered = mt.transpose(split, [0, 2, 1, 3])
    return mt.reshape(reordered, [-1, size, size])


@patches.mistake(
    "The reading order has not changed, so each patch is a run of pixels and not a square. "
    "Split the axes, and reorder them before you merge."
)
def _(image, size):
    return mt.reshape(image, [-1, size, size])


@patches.mistake("The patches are right, but they go down first. They should go across first.")
def _(image, size):
    height, width = image.shape
    split = mt.reshape(image, [height // size, size, width // size, size])
    return mt.reshape(mt.transpose(split, [2, 0, 1, 3]), [-1, size, size])


@patches.mistake("The patches are right. Now merge the first two axes into one.")
def _(image, size):
    height, width = image.shape
    split = mt.reshape(image, [height // size, size, width // size, size])
    return mt.transpose(split, [0, 2, 1, 3])


@patches.mistake("A size must be an integer, and `/` gives a float. Divide with `//`.")
def _(image, size):
    height, width = image.shape
    return mt.reshape(image, [height / size, size, width / size, size])


# Broadcasting


@exercise(
    lambda: [
        (counting(2, 2, 2, dtype=mt.float32), mt.constant([1.0, 0.5])),
        (counting(2, 3, 4, dtype=mt.float32), mt.constant([0.25, 2.0])),
        (counting(3, 2, 5, dtype=mt.float32), mt.constant([0.5, 0.0, 1.0])),
    ],
    hints=[
        "Write `(n,)` under `(n, h, w)`, lined up from the right. Which size does `n` meet?",
        "Add axes of size 1 to `strengths`, until its `n` is under the other `n`.",
    ],
    without=["loops"],
)
def fade(images, strengths):
    return images * strengths[:, mt.newaxis, mt.newaxis]


@fade.mistake("The strengths line up with the last axis, the columns. They must meet axis 0.")
def _(images, strengths):
    return images * strengths


@fade.mistake("The strengths line up with the rows of each image. They need one more axis.")
def _(images, strengths):
    return images * strengths[:, mt.newaxis]


def forecasts():
    forecast, measured = [10.0, 20.0, -4.0], [11.0, 18.0, 2.0]
    shapes = [([3, 1], [3]), ([3], [3, 1]), ([3], [3]), ([3, 1], [3, 1])]
    cases = [(mt.reshape(forecast, a), mt.reshape(measured, b)) for a, b in shapes]
    return [(mt.constant([[1.0], [5.0]]), mt.constant([1.0, 5.0])), *cases]


@exercise(
    forecasts,
    hints=[
        "Give both tensors the same shape before you subtract.",
        "Which op from the lesson on reshape turns both `(n,)` and `(n, 1)` into `(n,)`?",
    ],
)
def mean_error(forecast, measured):
    differences = mt.reshape(forecast, [-1]) - mt.reshape(measured, [-1])
    return mt.reduce_mean(abs(differences))


@mean_error.mistake("That is the trap: a column and a vector broadcast to a table of all pairs.")
def _(forecast, measured):
    return mt.reduce_mean(abs(forecast - measured))


@mean_error.mistake("That works while `measured` is a vector. But it may be a column too.")
def _(forecast, measured):
    return mt.reduce_mean(abs(mt.reshape(forecast, [-1]) - measured))


@mean_error.mistake("Errors above and below cancel out. Take `abs` before the mean.")
def _(forecast, measured):
    return mt.reduce_mean(mt.reshape(forecast, [-1]) - mt.reshape(measured, [-1]))


@mean_error.mistake(
    "A vector has no axis 1 to squeeze. Find one op that suits both `(n,)` and `(n, 1)`."
)
def _(forecast, measured):
    return mt.reduce_mean(abs(mt.squeeze(forecast, axis=1) - mt.squeeze(measured, axis=1)))


@mean_error.mistake("That needs a column and then a vector. But each input may have either shape.")
def _(forecast, measured):
    return mt.reduce_mean(abs(mt.squeeze(forecast, axis=1) - measured))


@exercise(
    lambda: [
        (mt.constant([[1, 2]]), mt.constant([1]), 3, 4),
        (mt.constant([[0, 1], [2, 3]]), mt.constant([2, 0]), 4, 5),
        (mt.constant([[2, 2], [0, 6], [4, 1]]), mt.constant([2, 3, 1]), 5, 7),
    ],
    hints=[
        "The result has the axes (disc, row, column). Along which of them does each part of the "
        "formula change?",
        "Give each part three axes, with size 1 wherever it does not change. The radii get the "
        "shape `(n, 1, 1)`.",
        "`centres[:, 0]` holds the rows of the centres. Shape `i` as `(1, height, 1)`.",
    ],
    without=["loops"],
)
def discs(centres, radii, height, width):
    i = mt.reshape(mt.range(height), [1, -1, 1])
    j = mt.reshape(mt.range(width), [1, 1, -1])
    row = mt.reshape(centres[:, 0], [-1, 1, 1])
    column = mt.reshape(centres[:, 1], [-1, 1, 1])
    radius = mt.reshape(radii, [-1, 1, 1])
    return (i - row) ** 2 + (j - column) ** 2 <= radius**2


def squared_distances(centres, height, width):
    centres = centres[:, :, mt.newaxis, mt.newaxis]
    down, across = mt.range(height)[:, mt.newaxis] - centres[:, 0], mt.range(width) - centres[:, 1]
    return down**2 + across**2


@discs.mistake("The pixels exactly on the edge are missing. They belong to the disc.")
def _(centres, radii, height, width):
    return squared_distances(centres, height, width) < mt.reshape(radii, [-1, 1, 1]) ** 2


@discs.mistake("The larger discs are too small. The distance is squared, so square the radius too.")
def _(centres, radii, height, width):
    return squared_distances(centres, height, width) <= mt.reshape(radii, [-1, 1, 1])


@discs.mistake("Each centre has its row and its column swapped. The row comes first.")
def _(centres, radii, height, width):
    return squared_distances(centres[:, ::-1], height, width) <= mt.reshape(radii, [-1, 1, 1]) ** 2
