"""The exercises of the chapter on indexing. Reading on gives the solutions away."""

import math

import minitensor as mt
from minitensor.course import exercise


def numbered(*shape):
    return mt.reshape(mt.range(1, math.prod(shape) + 1), shape)


# Slices


@exercise(
    lambda: [
        (numbered(2, 3),),
        (mt.constant([[1, 8], [6, 2], [4, 9], [7, 5]]),),
        (numbered(3, 5),),
    ],
    hints=[
        "Write one item for the rows and one for the columns, in one pair of brackets.",
        "An integer would remove its axis. Which slice holds only the last position?",
    ],
)
def last_column_upward(matrix):
    return matrix[::-1, -1:]


@last_column_upward.mistake("The numbers are right, but an axis is gone. A slice would keep it.")
def _(matrix):
    return matrix[::-1, -1]


@last_column_upward.mistake("That runs from top to bottom. Walk backward through the rows.")
def _(matrix):
    return matrix[:, -1:]


@last_column_upward.mistake("That is a row. A second pair of brackets would start at axis 0 again.")
def _(matrix):
    return matrix[::-1][-1:]


@exercise(
    lambda: [
        (numbered(3, 4), 1),
        (numbered(3, 5), 0),
        (numbered(5, 7), 2),
        (numbered(3, 4, 5), 1),
        (numbered(2, 1, 3, 6), 1),
    ],
    hints=[
        "An ellipsis skips the axes in front, however many there are.",
        "What does `-border` mean when `border` is 0? Work out each stop from `maps.shape`.",
    ],
)
def trim(maps, border):
    rows, columns = maps.shape[-2:]
    return maps[..., border : rows - border, border : columns - border]


@trim.mistake("With a border of 0, nothing is left. `-0` is `0`, so the slice stops at its start.")
def _(maps, border):
    return maps[..., border:-border, border:-border]


@trim.mistake("That cuts the first two axes. Rows and columns are the last two.")
def _(maps, border):
    return maps[border : maps.shape[0] - border, border : maps.shape[1] - border]


@trim.mistake("That cuts the first two axes, not the last two. It also fails for a border of 0.")
def _(maps, border):
    return maps[border:-border, border:-border]


def landscapes():
    small = [[1, 2, 1, 0], [3, 5, 4, 2], [9, 1, 2, 1]]
    # In each of these, one neighbour is as high as the middle, and in the next four it is higher.
    spoiled = []
    for height in (5, 6):
        for row, column in [(0, 1), (2, 1), (1, 0), (1, 2)]:
            heights = [[0, 1, 0, 2, 0], [1, 5, 1, 3, 2], [0, 1, 0, 1, 0], [2, 4, 3, 7, 1]]
            heights[row][column] = height
            spoiled.append(heights)
    # Higher corners do not spoil a summit, and nor does lying below the sea.
    sunken = [[3, -4, 1], [-5, -2, -3], [2, -6, 4]]
    return [(mt.constant(heights),) for heights in [small, *spoiled, sunken]]


@exercise(
    landscapes,
    hints=[
        "Start with the slice that holds all the inner points.",
        "Their upper neighbours are a slice of the same shape, moved up by one row.",
        "You need five slices of one shape, four comparisons, and three `&`.",
    ],
    without=["loops"],
)
def summits(heights):
    inner = heights[1:-1, 1:-1]
    above, below = heights[:-2, 1:-1], heights[2:, 1:-1]
    left, right = heights[1:-1, :-2], heights[1:-1, 2:]
    return (inner > above) & (inner > below) & (inner > left) & (inner > right)


def neighbours(heights):
    return mt.stack([heights[:-2, 1:-1], heights[2:, 1:-1], heights[1:-1, :-2], heights[1:-1, 2:]])


@summits.mistake("A point that is only as high as a neighbour is no summit. It must be higher.")
def _(heights):
    return mt.reduce_all(heights[1:-1, 1:-1] >= neighbours(heights), axis=0)


@summits.mistake("That is true if any neighbour is lower. All four must be.")
def _(heights):
    return mt.reduce_any(heights[1:-1, 1:-1] > neighbours(heights), axis=0)


# Strides and views


@exercise(
    lambda: [
        ((3,), 1, (2,)),
        ((2, 1), 0, (4, 1)),
        ((1, 3), 8, (-4, 1)),
        ((4, 0, 2), 5, (24, 6, 3)),
        ((1, 2, 2, 1), 0, (24, 12, 3, 1)),
    ],
    hints=[
        "Use the formula above. It must work for any number of axes.",
        "`zip(index, strides)` pairs each index with its stride.",
    ],
)
def place_of(index, offset, strides):
    return offset + sum(i * stride for i, stride in zip(index, strides, strict=True))


@place_of.mistake("That is the distance from the tensor's first element. Add the offset.")
def _(index, offset, strides):
    return sum(i * stride for i, stride in zip(index, strides, strict=True))


def products_after(shape):
    return tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape)))


@exercise(
    lambda: [((2, 3),), ((4, 2, 5),), ((5, 2, 4, 3),), ((3, 1, 3),), ((7,),), ((),)],
    hints=[
        "The last axis has the stride 1. Work backward from there.",
        "One step along an axis jumps over a whole block of all the axes after it.",
    ],
    without=["strides"],
)
def row_major_strides(shape):
    strides, jump = [], 1
    for length in reversed(shape):
        strides.insert(0, jump)
        jump *= length
    return tuple(strides)


@row_major_strides.mistake("The numbers are right, but backward. The stride 1 is the last axis's.")
def _(shape):
    return products_after(shape)[::-1]


@row_major_strides.mistake("An axis's own length is not part of its stride. Only later axes count.")
def _(shape):
    return tuple(math.prod(shape[axis:]) for axis in range(len(shape)))


@row_major_strides.mistake("That is column after column. In row-major order, the last stride is 1.")
def _(shape):
    return products_after(shape[::-1])[::-1]


def views_and_keys():
    return [
        ((6,), 0, (1,), (slice(1, None, 2),)),
        ((3, 4), 0, (4, 1), (slice(1, None), slice(1, None, 2))),
        ((3, 4), 0, (4, 1), (slice(None, None, -1), 2)),
        ((3, 4), 8, (-4, 1), (-1, slice(-3, 100))),
        ((3, 4), 8, (-4, 1), (slice(-100, -1), slice(2, 3))),
        ((2, 5), 3, (20, 2), (1, -2)),
        ((5, 2, 7), 4, (30, 15, 2), (slice(3, 0, -2), -1, slice(None, 5, 3))),
    ]


@exercise(
    views_and_keys,
    hints=[
        "Go through the axes together: `zip(shape, strides, key)`.",
        "`range(length)[item]` gives a position for an integer, and a range for a slice.",
        "Both kinds of item move the offset. Only a slice adds a length and a stride.",
    ],
)
def view_of(shape, offset, strides, key):
    new_shape, new_strides = [], []
    for length, stride, item in zip(shape, strides, key, strict=True):
        positions = range(length)[item]
        if isinstance(item, slice):
            offset += positions.start * stride
            new_shape.append(len(positions))
            new_strides.append(positions.step * stride)
        else:
            offset += positions * stride
    return tuple(new_shape), offset, tuple(new_strides)


right_view = view_of._solution


@view_of.mistake("The tensor may be a view already. Start from its offset, and not from 0.")
def _(shape, offset, strides, key):
    return right_view(shape, 0, strides, key)


@view_of.mistake("A negative integer counts from the end. Turn it into a position first.")
def _(shape, offset, strides, key):
    axes = zip(shape, strides, key, strict=True)
    missing = sum(n * stride for n, stride, item in axes if isinstance(item, int) and item < 0)
    return right_view(shape, offset - missing, strides, key)


@view_of.mistake("The strides ignore the steps. A step multiplies the stride of its axis.")
def _(shape, offset, strides, key):
    kept = [stride for stride, item in zip(strides, key, strict=True) if isinstance(item, slice)]
    return (*right_view(shape, offset, strides, key)[:2], kept)


# Gather, mask and scatter


@exercise(
    lambda: [
        (numbered(4, 1, 2), mt.constant([5, 2, 8, 3]), 3, 5),
        (numbered(6, 2, 3), mt.constant([7, 0, 9, 4, 7, 6]), 4, 7),
        (numbered(3, 2, 2), mt.constant([1, 9, 2]), 4, 8),
    ],
    hints=[
        "Make a mask from the labels, and use it on the images.",
        "Join two comparisons with `&`, each in its own parentheses.",
    ],
)
def images_between(images, labels, low, high):
    return images[(labels >= low) & (labels <= high)]


@images_between.mistake("The images with the label `high` are missing. Both ends are included.")
def _(images, labels, low, high):
    return images[(labels >= low) & (labels < high)]


@images_between.mistake("The labels `low` and `high` are both left out. They should be included.")
def _(images, labels, low, high):
    return images[(labels > low) & (labels < high)]


@images_between.mistake("Every image is still there. A label must meet both conditions: use `&`.")
def _(images, labels, low, high):
    return images[(labels >= low) | (labels <= high)]


@images_between.mistake(
    "Python asked a whole mask for one answer, as `and` and `a <= b <= c` do. Make two masks, each "
    "in parentheses, and join them with `&`."
)
def _(images, labels, low, high):
    return images[low <= labels <= high]


def scores_and_labels():
    cases = [((2, 3), [2, 0]), ((4, 3), [1, 1, 0, 2]), ((3, 5), [4, 0, 3])]
    return [(mt.cast(numbered(*shape), mt.float32) / 2 - 2, mt.constant(y)) for shape, y in cases]


@exercise(
    scores_and_labels,
    hints=[
        "You want single elements from all over a matrix, so you need their addresses.",
        "The columns are the labels. The rows are 0, 1, 2 and so on, which `mt.range` can make.",
    ],
    without=["loops"],
)
def right_scores(scores, labels):
    rows = mt.range(len(labels))
    return mt.gather_nd(scores, mt.stack([rows, labels], axis=1))


@right_scores.mistake("That picks a whole column for each label. We want one element of each row.")
def _(scores, labels):
    return mt.gather(scores, labels, axis=1)


@right_scores.mistake(
    "Square brackets take no vector of positions, unlike NumPy's. Pair each row with its label to "
    "make addresses, and use `gather_nd`."
)
def _(scores, labels):
    return scores[mt.range(len(labels)), labels]


@exercise(
    lambda: [
        (mt.constant([30, 10, 20]), mt.constant([2, 0, 1])),
        (mt.constant([0.5, -2.0, 8.0, 1.5, 4.0]), mt.constant([3, 0, 4, 2, 1])),
    ],
    hints=[
        "`shuffled[i]` came from position `order[i]`. So where must it go?",
        "Sending values to positions is a scatter. It wants addresses, of shape (n, 1).",
    ],
    without=["loops"],
)
def unshuffle(shuffled, order):
    return mt.scatter_nd(order[:, mt.newaxis], shuffled, shuffled.shape)


@unshuffle.mistake("That shuffles a second time. The opposite of a gather is a scatter.")
def _(shuffled, order):
    return mt.gather(shuffled, order)


@unshuffle.mistake(
    "The whole of `order` was read as one long address. Each position needs a list of its own."
)
def _(shuffled, order):
    return mt.scatter_nd(order, shuffled, shuffled.shape)


@exercise(
    lambda: [
        (mt.constant([0, 0, 1, 0]), mt.constant([1, 0, 1, 1]), 2),
        (mt.constant([2, 0, 2, 1, 2, 0, 1]), mt.constant([0, 0, 0, 2, 1, 1, 1]), 4),
        (mt.constant([1, 2, 0, 1, 2]), mt.constant([1, 2, 0, 1, 2]), 3),
    ],
    hints=[
        "We counted labels by sending a 1 to each. Now an address is a label and a guess.",
        "`labels != guesses` is a mask of the examples that should count.",
    ],
    without=["loops"],
)
def mix_ups(labels, guesses, classes):
    wrong = labels != guesses
    addresses = mt.stack([labels, guesses], axis=1)[wrong]
    return mt.scatter_nd(addresses, mt.ones_like(labels[wrong]), [classes, classes])


@mix_ups.mistake("The right guesses are counted too. Leave them out.")
def _(labels, guesses, classes):
    return mt.scatter_nd(mt.stack([labels, guesses], 1), mt.ones_like(labels), [classes, classes])


@mix_ups.mistake("Rows and columns are swapped. The label comes first in an address.")
def _(labels, guesses, classes):
    ones = mt.cast(labels != guesses, mt.int32)
    return mt.scatter_nd(mt.stack([guesses, labels], 1), ones, [classes, classes])


@mix_ups.mistake("No count goes above 1. Values that share an address must be added, not replaced.")
def _(labels, guesses, classes):
    zeros, ones = mt.zeros([classes, classes], mt.int32), mt.cast(labels != guesses, mt.int32)
    return mt.tensor_scatter_nd_update(zeros, mt.stack([labels, guesses], 1), ones)
