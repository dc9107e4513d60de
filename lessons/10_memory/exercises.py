"""The exercises of the chapter on memory. Reading on gives the solutions away."""

import contextlib
import gc
import tracemalloc

import numpy as np

import minitensor as mt
from minitensor.course import exercise


def bytes_in_use():
    gc.collect()
    return mt.memory().num_bytes


def numbered(*shape, dtype=mt.float32):
    return mt.constant(np.arange(np.prod(shape)).reshape(shape).astype(dtype.name))


# Buffers and views


# So large that an attempt to make it fails at once, and does not fill the machine's memory.
TOO_LARGE = [900_000, 500_000, 7_000]


@exercise(
    lambda: [([3], mt.float32), ([], mt.int64), ([4, 0], mt.uint8), (TOO_LARGE, mt.float16)],
    hints=["Multiply all the sizes. A scalar has one element.", "`dtype.size` is in bytes."],
)
def bytes_for(shape, dtype):
    total = dtype.size
    for size in shape:
        total *= size
    return total


@bytes_for.mistake("That is the number of elements. Each of them takes `dtype.size` bytes.")
def _(shape, dtype):
    return int(np.prod(shape))


@bytes_for.mistake("You added the sizes. The number of elements is their product.")
def _(shape, dtype):
    return sum(shape) * dtype.size


@bytes_for.mistake("Not every element takes 4 bytes. Ask the dtype for its `size`.")
def _(shape, dtype):
    return 4 * int(np.prod(shape))


def cut_and_drop(function, n, dtype, i):
    before = bytes_in_use()
    middle = function(numbered(n, 8, 8, dtype=dtype), i)
    return {"the result": middle, "the number of bytes that it holds": bytes_in_use() - before}


@exercise(
    lambda: [(1, mt.float32, 0), (3, mt.uint8, 2), (5, mt.float64, 1)],
    hints=[
        "A slice stops before its end, so rows 2 to 5 are `2:6`.",
        "A slice is a view. Section 3 shows how to give it a buffer of its own.",
    ],
    observe=cut_and_drop,
)
def middle_of(images, i):
    return mt.constant(images[i, 2:6, 2:6].numpy())


@middle_of.mistake("The elements are right, but this is a view: it holds all the images. Copy it.")
def _(images, i):
    return images[i, 2:6, 2:6]


@middle_of.mistake("Row 5 and column 5 are missing. A slice stops before its end.")
def _(images, i):
    return mt.constant(images[i, 2:5, 2:5].numpy())


@middle_of.mistake("This is a view of a copy of the whole image. Slice first, and copy last.")
def _(images, i):
    return mt.constant(images[i].numpy())[2:6, 2:6]


def some_families():
    a, b, twin = numbered(2, 3), mt.constant([1, 2, 3, 4, 5], mt.int16), numbered(2, 3)
    return [([a, a[0]],), ([],), ([a[1], b[::2], a, b, mt.transpose(a), twin, b[1:]],)]


@exercise(
    some_families,
    hints=[
        "Group the tensors by `data_id`, in a dictionary.",
        "A buffer is as large as the largest tensor of its group. `int(mt.size(x))` is the number "
        "of elements.",
    ],
    without=["memory"],
)
def bytes_held(tensors):
    sizes = {}
    for x in tensors:
        sizes[x.data_id] = max(sizes.get(x.data_id, 0), int(mt.size(x)) * x.dtype.size)
    return sum(sizes.values())


@bytes_held.mistake("Views share a buffer, so count each `data_id` only once.")
def _(tensors):
    return sum(x.numpy().nbytes for x in tensors)


@bytes_held.mistake("The last tensor of a buffer may show only a part of it. Take the largest.")
def _(tensors):
    return sum({x.data_id: x.numpy().nbytes for x in tensors}.values())


@bytes_held.mistake("The first tensor of a buffer may show only a part of it. Take the largest.")
def _(tensors):
    return sum({x.data_id: x.numpy().nbytes for x in reversed(tensors)}.values())


# Dispose and tidy


def which_are_left(function, length, count):
    frames = [numbered(2) for _ in range(length)]
    given = list(frames)
    function(given, count)
    left = [i for i, frame in enumerate(frames) if not frame.is_disposed]
    return {
        "the list of the frames still usable": str(left),
        "whether the list `frames` is unchanged": list(map(id, given)) == list(map(id, frames)),
    }


@exercise(
    lambda: [(3, 1), (5, 2), (2, 3), (2, 0)],
    hints=[
        "Work out how many frames must go. It cannot be fewer than 0.",
        "`mt.dispose` takes a list, such as a slice of `frames`.",
    ],
    observe=which_are_left,
)
def keep_newest(frames, count):
    mt.dispose(frames[: max(len(frames) - count, 0)])


@keep_newest.mistake("With `count` = 0, all must go. But -0 is 0, so `frames[:-0]` is empty.")
def _(frames, count):
    mt.dispose(frames[:-count])


@keep_newest.mistake("With fewer frames than `count`, your end is negative, and counts backward.")
def _(frames, count):
    mt.dispose(frames[: len(frames) - count])


@keep_newest.mistake("You kept the oldest frames. The newest are at the end of the list.")
def _(frames, count):
    mt.dispose(frames[count:])


def count_alive(tensors):
    return sum(not x.is_disposed for x in tensors)


def mix_on_a_card(function, values):
    frames, card, crowds = [mt.constant(row) for row in values], [], [0]

    def mix(a, b):
        crowds.append(count_alive(card))
        card.extend([a * 0.75, b * 0.25])
        card.append(card[-2] + card[-1])
        return card[-1]

    result = function(frames, mix)
    return {
        "the result": result,
        "the number of frames still usable": count_alive(frames),
        "the number of other new tensors left": count_alive(x for x in card if x is not result),
        "the number of tensors too many at a call of `mix`": max(max(crowds) - 1, 0),
    }


@exercise(
    lambda: [([[4.0], [8.0]],), ([[0.0, 16.0], [8.0, 0.0], [2.0, 4.0], [1.0, 9.0], [5.0, 5.0]],)],
    hints=[
        "Give each call of `mix` a `tidy` of its own.",
        "Once you have a new result, dispose of the one before. But not if that is `frames[0]`.",
    ],
    observe=mix_on_a_card,
)
def exposure(frames, mix):
    result = frames[0]
    for frame in frames[1:]:
        mixed = mt.tidy(lambda a=result, b=frame: mix(a, b))
        if result is not frames[0]:
            result.dispose()
        result = mixed
    return result


def mix_all(frames, mix, after=lambda old: None):
    result = frames[0]
    for frame in frames[1:]:
        old, result = result, mix(result, frame)
        after(old)
    return result


@exposure.mistake("What a `tidy` returns is yours. Dispose of each result once you have the next.")
def _(frames, mix):
    return mix_all(frames, lambda a, b: mt.tidy(lambda: mix(a, b)))


@exposure.mistake("All is clean at the end, but the card fills up on the way. Tidy each `mix`.")
def _(frames, mix):
    return mt.tidy(lambda: mix_all(frames, mix))


@exposure.mistake("You disposed of the first frame, which is not yours.")
def _(frames, mix):
    return mix_all(frames, lambda a, b: mt.tidy(lambda: mix(a, b)), mt.dispose)


def tidy_a_card(function, older, made, fn_returns):
    """`fn_returns` is a position on the card, a list of them, or "an error"."""
    card = [mt.ones([1]) for _ in range(older)]
    everything = list(card)

    def fn():
        new = [mt.ones([1]) for _ in range(made - 1)]
        new.append(mt.identity(new[-1]))  # another tensor, with the same buffer
        card.extend(new)
        everything.extend(new)
        if fn_returns == "an error":
            raise ZeroDivisionError
        is_list = isinstance(fn_returns, list)
        return [everything[i] for i in fn_returns] if is_list else everything[fn_returns]

    def place_of(x):
        if isinstance(x, list):
            return f"[{', '.join(map(place_of, x))}]"
        places = [f"card[{i}]" for i, y in enumerate(everything) if x is y]
        return places[0] if places else repr(x)

    try:
        result = place_of(function(fn, card))
    except ZeroDivisionError:
        result = "fn's error, raised"
    usable = [i for i, x in enumerate(everything) if not x.is_disposed]
    return {"the list of the card's tensors still usable": str(usable), "what comes out": result}


@exercise(
    lambda: [(0, 2, 1), (2, 3, 3), (1, 4, [4, 2]), (0, 3, [0]), (1, 2, 0), (1, 2, "an error")],
    hints=[
        "Note `len(card)` before the call. What comes after that position is new.",
        "Put the cleaning in the `finally` of a `try`. At first, there are no tensors to spare.",
    ],
    observe=tidy_a_card,
    without=["tidy"],
)
def my_tidy(fn, card):
    start, spared = len(card), []
    try:
        result = fn()
        spared = result if isinstance(result, list) else [result]
        return result
    finally:
        mt.dispose([x for x in card[start:] if not any(x is y for y in spared)])


def tidy_from(start, fn, card, same=lambda x, y: x is y):
    result = []
    try:
        result = fn()
        return result
    finally:
        spared = result if isinstance(result, list) else [result]
        mt.dispose([x for x in card[start:] if not any(same(x, y) for y in spared)])


@my_tidy.mistake("You disposed of tensors that were on the card before the call.")
def _(fn, card):
    return tidy_from(0, fn, card)


@my_tidy.mistake("A tensor with equal elements was spared. `in` and `==` compare those: use `is`.")
def _(fn, card):
    return tidy_from(len(card), fn, card, lambda x, y: x == y)


@my_tidy.mistake("A view of the result was spared. Spare only the very tensors that `fn` returns.")
def _(fn, card):
    return tidy_from(len(card), fn, card, lambda x, y: x.data_id == y.data_id)


@my_tidy.mistake(
    "When `fn` raises an error, its tensors stay on the card. Use `try` and `finally`."
)
def _(fn, card):
    start, result = len(card), fn()
    return tidy_from(start, lambda: result, card)


# Finding a leak


def bytes_behind(note):
    """The size of the array that owns a note's elements."""
    while isinstance(getattr(note, "base", None), np.ndarray):
        note = note.base
    return getattr(note, "nbytes", 0)


def note_and_drop(function, images, digits):
    scores, notes = numbered(images, digits), [np.full(images, -1, np.float32)]
    function(scores, notes)
    return {
        "the list of notes (one old, one new)": notes,
        "the number of bytes that the last note holds": bytes_behind(notes[-1] if notes else None),
        "whether `scores` is still usable": not scores.is_disposed,
    }


@exercise(
    lambda: [(2, 3), (5, 2)],
    hints=["The column is `scores[:, 0]`.", "A slice is a view, but `.numpy()` makes a copy."],
    observe=note_and_drop,
)
def note_zeros(scores, notes):
    notes.append(scores[:, 0].numpy())


@note_zeros.mistake("The note is a tensor, and a slice holds the whole buffer. Use `.numpy()`.")
def _(scores, notes):
    notes.append(scores[:, 0])


@note_zeros.mistake("The note is a view of a copy of all the scores. Slice first, and copy last.")
def _(scores, notes):
    notes.append(scores.numpy()[:, 0])


@note_zeros.mistake("That is row 0: the scores of the first image. We want column 0.")
def _(scores, notes):
    notes.append(scores[0].numpy())


def try_on_a_step(function, first_call_keeps, each_call_keeps):
    """Both are numbers of bytes."""
    kept = []

    def step():
        if not kept:
            kept.append(mt.zeros([first_call_keeps], mt.uint8))
        kept.append(mt.zeros([each_call_keeps], mt.uint8))
        circle = [mt.zeros([1000], mt.uint8)]
        circle.append(circle)

    gc.collect()
    was_enabled = gc.isenabled()
    gc.disable()  # so that the circles go when the answer collects them, and never by chance
    try:
        return function(step)
    finally:
        if was_enabled:
            gc.enable()


@exercise(
    lambda: [(0, 40), (100_000, 0), (300_000, 12)],
    hints=[
        "Warm up first.",
        "Then read `mt.memory().num_bytes` before and after one more call.",
        "Call `gc.collect()` before each of the two readings.",
    ],
    observe=try_on_a_step,
)
def leak_per_call(step):
    step()
    gc.collect()
    before = mt.memory().num_bytes
    step()
    gc.collect()
    return mt.memory().num_bytes - before


@leak_per_call.mistake("You counted what the first call makes. Warm up before you measure.")
def _(step):
    before = bytes_in_use()
    step()
    return bytes_in_use() - before


@leak_per_call.mistake("That is the number of tensors. We want `num_bytes`.")
def _(step):
    step()
    gc.collect()
    before = mt.memory().num_tensors
    step()
    gc.collect()
    return mt.memory().num_tensors - before


@leak_per_call.mistake(
    "You counted objects in a circle, which nothing needs. Call `gc.collect()` before each reading."
)
def _(step):
    step()
    before = mt.memory().num_bytes
    step()
    return mt.memory().num_bytes - before


IMAGE = 8 * 8 * 4  # bytes


@contextlib.contextmanager
def watching_arrays():
    """Give a function that counts the bytes of new NumPy arrays, which `mt.memory` cannot see."""

    def array_bytes():
        traces = tracemalloc.take_snapshot().traces
        return sum(x.size for x in traces if x.domain == np.lib.tracemalloc_domain)

    was_tracing = tracemalloc.is_tracing()
    tracemalloc.start()
    try:
        before = array_bytes()
        yield lambda: array_bytes() - before
    finally:
        if not was_tracing:
            tracemalloc.stop()


def stream(function, losses, count):
    """Every pixel of an image equals its loss, so that a wrong choice is easy to read."""
    before, within_limit = bytes_in_use(), []

    def holds_at_most(images):
        # Half an image more leaves room for the losses. Collecting is slow, so try without it.
        limit = before + (images + 0.5) * IMAGE
        return mt.memory().num_bytes <= limit or bytes_in_use() <= limit

    def batches(array_bytes):
        last = 0
        for row in losses:
            # An answer that works in NumPy may have a copy or two of the last batch besides.
            few_arrays = array_bytes() <= 3 * (last + count) * IMAGE
            within_limit.append(holds_at_most(last + count) and few_arrays)
            last = len(row)
            yield (
                mt.constant(np.float32(row)[:, None, None] * np.ones([8, 8], "f")),
                mt.constant(row),
            )

    with watching_arrays() as array_bytes:
        result = function(batches(array_bytes), count)
    return {
        "the result": result,
        "whether few enough images were held on the way": all(within_limit),
        "whether the result is free of its batches": holds_at_most(count),
    }


@exercise(
    lambda: [
        ([[1.0, 3.0, 2.0]], 1),
        ([[4.0, 9.0, 8.0], [1.0, 2.0, 7.0], [3.0, 9.5, 0.5], [5.0, 6.0, 0.0]], 4),
        ([[7.0, 1.0, 0.0], [2.0, 8.0, 3.0], [4.0, 5.0, 6.0], [7.5]], 2),
        # The hardest images are in different batches, so views of them would hold many batches.
        ([[float(7 * i + j) for i in range(8)] for j in range(7)], 6),
    ],
    hints=[
        "Keep a list of pairs (loss, image). After each batch, sort it by the loss, and cut it "
        "down to `count`.",
        "`images[i]` is a view of its batch. Keep a Python float and a copy of the image.",
    ],
    observe=stream,
)
def hardest(batches, count):
    best = []
    for images, losses in batches:
        best += [(float(losses[i]), mt.constant(images[i].numpy())) for i in range(len(losses))]
        best = sorted(best, key=lambda pair: pair[0], reverse=True)[:count]
    return [image for _, image in best]


def choose(batches, count, note):
    best = []
    for images, losses in batches:
        best += [(float(losses[i]), note(images[i])) for i in range(len(losses))]
        best = sorted(best, key=lambda pair: pair[0], reverse=True)[:count]
    return [image for _, image in best]


@hardest.mistake("These are the right images, but each is a view that holds its batch. Copy them.")
def _(batches, count):
    return choose(batches, count, lambda image: image)


@hardest.mistake("The result is right, but too much is held on the way. Copy and cut as you go.")
def _(batches, count):
    return choose(list(batches), count, lambda image: mt.constant(image.numpy()))
