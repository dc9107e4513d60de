"""Other answers to the exercises of the chapter on indexing."""

import math

import numpy as np

import minitensor as mt
from tests.course.answers.marks import right, wrong


@right("last_column_upward")
def adds_the_axis_back(matrix):
    return matrix[:, -1][::-1][:, mt.newaxis]


@wrong("last_column_upward")
def sorts_the_column(matrix):
    return mt.constant(np.sort(matrix.numpy()[:, -1:], axis=0)[::-1])


@right("trim")
def stops_at_none(maps, border):
    inner = slice(border, -border or None)
    return maps[..., inner, inner]


@wrong("trim")
def knows_only_ranks_two_and_three(maps, border):
    inner = slice(border, -border or None)
    return maps[inner, inner] if maps.rank == 2 else maps[:, inner, inner]


def neighbours(heights):
    return [heights[:-2, 1:-1], heights[2:, 1:-1], heights[1:-1, :-2], heights[1:-1, 2:]]


@right("summits")
def beats_the_highest_neighbour(heights):
    return heights[1:-1, 1:-1] > mt.reduce_max(mt.stack(neighbours(heights)), axis=0)


@right("summits")
def compares_the_climbs(heights):
    down, across = heights[1:, 1:-1] - heights[:-1, 1:-1], heights[1:-1, 1:] - heights[1:-1, :-1]
    return (down[:-1] > 0) & (down[1:] < 0) & (across[:, :-1] > 0) & (across[:, 1:] < 0)


@right("summits")
def loops_over_four_directions(heights):
    h = heights
    result = True
    for other in [h[:-2, 1:-1], h[2:, 1:-1], h[1:-1, :-2], h[1:-1, 2:]]:
        result = result & (h[1:-1, 1:-1] > other)
    return result


@wrong("summits")
def counts_a_diagonal_too(heights):
    return beats_the_highest_neighbour(heights) & (heights[1:-1, 1:-1] > heights[:-2, :-2])


@wrong("summits", "loop")
def loops_over_the_points(heights):
    h = heights.numpy()
    return mt.constant(
        [
            [
                bool(h[i, j] > max(h[i - 1, j], h[i + 1, j], h[i, j - 1], h[i, j + 1]))
                for j in range(1, h.shape[1] - 1)
            ]
            for i in range(1, h.shape[0] - 1)
        ]
    )


@right("place_of")
def takes_a_dot_product(index, offset, strides):
    return offset + int(np.dot(index, strides))


@wrong("place_of")
def finds_a_stride_by_the_index_value(index, offset, strides):
    return offset + sum(i * strides[index.index(i)] for i in index)


@right("row_major_strides")
def divides_the_size_down(shape):
    strides, size = [], math.prod(shape)
    for length in shape:
        size //= length
        strides.append(size)
    return tuple(strides)


@wrong("row_major_strides")
def finds_an_axis_by_its_size(shape):
    return tuple(math.prod(shape[shape.index(size) + 1 :]) for size in shape)


@wrong("row_major_strides", "`strides`")
def asks_a_tensor(shape):
    return mt.zeros(shape).strides


def view(shape, offset, strides, key, length=len, stride_of=lambda stride, step: stride * step):
    sizes, steps = [], []
    for size, stride, item in zip(shape, strides, key, strict=True):
        if isinstance(item, slice):
            positions = range(*item.indices(size))
            offset += positions.start * stride
            sizes.append(length(positions))
            steps.append(stride_of(stride, positions.step))
        else:
            offset += item % size * stride
    return tuple(sizes), offset, tuple(steps)


@right("view_of")
def uses_slice_indices(shape, offset, strides, key):
    return view(shape, offset, strides, key)


@wrong("view_of")
def rounds_the_length_down(shape, offset, strides, key):
    return view(shape, offset, strides, key, length=lambda x: (x.stop - x.start) // x.step)


@wrong("view_of")
def drops_the_old_strides_sign(shape, offset, strides, key):
    return view(shape, offset, strides, key, stride_of=lambda stride, step: abs(stride) * step)


@wrong("view_of")
def drops_a_slice_of_one(shape, offset, strides, key):
    shape, offset, strides = view(shape, offset, strides, key)
    kept = [axis for axis, size in enumerate(shape) if size > 1]
    return tuple(shape[axis] for axis in kept), offset, tuple(strides[axis] for axis in kept)


@right("images_between")
def gathers_where(images, labels, low, high):
    return mt.gather_nd(images, mt.where(~((labels < low) | (labels > high))))


@wrong("images_between")
def groups_by_label(images, labels, low, high):
    return mt.concat([images[labels == label] for label in range(low, high + 1)], 0)


@wrong("images_between")
def takes_only_the_two_ends(images, labels, low, high):
    return images[(labels == low) | (labels == high)]


@right("right_scores")
def masks_each_row(scores, labels):
    return scores[mt.range(scores.shape[1]) == labels[:, mt.newaxis]]


@wrong("right_scores")
def takes_the_maximum_after_masking(scores, labels):
    return mt.reduce_max(scores * mt.one_hot(labels, scores.shape[1]), axis=1)


@wrong("right_scores", "loop")
def loops_over_the_rows(scores, labels):
    return mt.stack([scores[i, labels[i]] for i in range(len(labels))])


@right("unshuffle")
def gathers_by_argsort(shuffled, order):
    return mt.gather(shuffled, mt.argsort(order))


@wrong("unshuffle")
def sorts_the_values(shuffled, order):
    return mt.sort(shuffled)


@right("mix_ups")
def scatters_zero_for_a_right_guess(labels, guesses, classes):
    wrongly = mt.cast(labels != guesses, mt.int32)
    return mt.scatter_nd(mt.stack([labels, guesses], axis=1), wrongly, [classes, classes])


@right("mix_ups")
def multiplies_one_hot_rows(labels, guesses, classes):
    counts = mt.transpose(mt.one_hot(labels, classes)) @ mt.one_hot(guesses, classes)
    return mt.cast(counts * (1 - mt.eye(classes)), mt.int32)


@wrong("mix_ups")
def counts_classes_from_the_labels(labels, guesses, classes):
    return scatters_zero_for_a_right_guess(
        labels, guesses, int(mt.reduce_max(mt.maximum(labels, guesses))) + 1
    )
