"""Other answers to the exercises on memory."""

import functools
import gc

import numpy as np

import minitensor as mt
from tests.course.answers.marks import right, wrong


@right("bytes_for")
def bytes_by_numpy(shape, dtype):
    return int(np.prod(shape)) * dtype.size


@wrong("bytes_for")
def bytes_that_overflow_int32(shape, dtype):
    return int(mt.reduce_prod(mt.constant(shape, mt.int32))) * dtype.size


@wrong("bytes_for", "too large")
def bytes_of_a_real_tensor(shape, dtype):
    return mt.zeros(shape, dtype).size * dtype.size


@right("middle_of")
def middle_plus_zero(images, i):
    return images[i, 2:6, 2:6] + 0


@wrong("middle_of", "uint8")
def middle_always_as_floats(images, i):
    return mt.cast(images[i, 2:6, 2:6], mt.float32) + 0


@wrong("middle_of", "uint8")
def middle_by_way_of_lists(images, i):
    return mt.constant(images[i, 2:6, 2:6].numpy().tolist())


def size_of(x):
    return x.size * x.dtype.size


@right("bytes_held")
def bytes_in_a_dictionary_named_memory(tensors):
    memory = {}
    for x in tensors:
        memory[x.data_id] = max(memory.get(x.data_id, 0), x.numpy().nbytes)
    return sum(memory.values())


@wrong("bytes_held")
def bytes_of_equal_buffers_once(tensors):
    return sum(set({x.data_id: size_of(x) for x in sorted(tensors, key=size_of)}.values()))


@right("keep_newest")
def keeps_by_reversing(frames, count):
    mt.dispose(frames[::-1][count:])


@wrong("keep_newest", "unchanged")
def reverses_the_list(frames, count):
    frames.reverse()
    mt.dispose(frames[count:])


@right("exposure")
def exposure_by_recursion(frames, mix):
    if len(frames) == 1:
        return frames[0]
    return mt.tidy(lambda: mix(exposure_by_recursion(frames[:-1], mix), frames[-1]))


@right("exposure")
def exposure_that_returns_a_view(frames, mix):
    return exposure_by_recursion(frames, lambda a, b: mt.identity(mix(a, b)))


@wrong("exposure")
def tidies_but_never_disposes(frames, mix):
    return functools.reduce(lambda a, b: mt.tidy(lambda: mix(a, b)), frames)


@wrong("exposure", "too many")
def disposes_only_at_the_end(frames, mix):
    return mt.tidy(lambda: tidies_but_never_disposes(frames, mix))


def as_list(result):
    return result if isinstance(result, list) else [result]


def tidy_by(key, fn, card, start):
    result = []
    try:
        result = fn()
        return result
    finally:
        spared = [key(x) for x in as_list(result)]
        mt.dispose([x for x in card[start:] if key(x) not in spared])


@right("my_tidy")
def tidy_by_id(fn, card):
    return tidy_by(id, fn, card, len(card))


@right("my_tidy")
def tidy_with_except(fn, card):
    before = {id(x) for x in card}
    try:
        result = fn()
    except Exception:
        mt.dispose([x for x in card if id(x) not in before])
        raise
    spared = before | {id(x) for x in as_list(result)}
    mt.dispose([x for x in card if id(x) not in spared])
    return result


@right("my_tidy")
def tidy_that_clears_the_card(fn, card):
    try:
        return tidy_by_id(fn, card)
    finally:
        card[:] = [x for x in card if not x.is_disposed]


@wrong("my_tidy", "A view")
def spares_what_shares_a_buffer(fn, card):
    return tidy_by(lambda x: x.data_id, fn, card, len(card))


@wrong("my_tidy")
def unwraps_a_list_of_one(fn, card):
    results = as_list(tidy_by_id(fn, card))
    return results[0] if len(results) == 1 else results


@wrong("my_tidy")
def swallows_the_error(fn, card):
    try:
        return tidy_by_id(fn, card)
    except Exception:
        return None


@right("note_zeros")
def note_a_copy_of_a_numpy_slice(scores, notes):
    notes.append(scores.numpy()[:, 0].copy())


@right("note_zeros")
def note_a_reshaped_column(scores, notes):
    notes.append(scores[:, :1].numpy().reshape(-1))


@wrong("note_zeros")
def replaces_the_notes(scores, notes):
    notes[:] = [scores[:, 0].numpy()]


@wrong("note_zeros")
def note_at_the_front(scores, notes):
    notes.insert(0, scores[:, 0].numpy())


@wrong("note_zeros", "usable")
def note_that_disposes_of_the_scores(scores, notes):
    notes.append(scores[:, 0].numpy())
    scores.dispose()


def growth(step, calls, warm_up=True, before=gc.collect, after=gc.collect):
    if warm_up:
        step()
    before()
    start = mt.memory().num_bytes
    for _ in range(calls):
        step()
    after()
    return (mt.memory().num_bytes - start) // calls


@wrong("leak_per_call")
def leak_without_collecting_first(step):
    return growth(step, 1, before=list)


@right("leak_per_call")
def leak_as_a_float(step):
    return growth(step, 20) / 1


def copy(x):
    return mt.constant(x.numpy())


def best_of(batches, count, keep=copy, pick=list):
    best = []
    for images, losses in batches:
        best += pick((float(losses[i]), keep(images[i])) for i in range(len(losses)))
        best = sorted(best, key=lambda pair: -pair[0])[:count]
    return best


@right("hardest")
def hardest_in_one_tensor(batches, count):
    best, worst = mt.zeros([0, 8, 8]), mt.zeros([0])
    for images, losses in batches:
        worst = mt.concat([worst, losses], 0)
        order = mt.argsort(worst, direction="DESCENDING")[:count]
        best, worst = mt.gather(mt.concat([best, images], 0), order), mt.gather(worst, order)
    return mt.unstack(best)


@right("hardest")
def hardest_in_numpy(batches, count):
    return [mt.constant(x) for _, x in best_of(batches, count, keep=np.array)]


@right("hardest")
def hardest_with_a_copy_of_the_last_batch(batches, count):
    best = []
    for images, losses in batches:
        pixels = images.numpy()
        best += [(float(loss), pixels[i].copy()) for i, loss in enumerate(losses)]
        best = sorted(best, key=lambda pair: -pair[0])[:count]
    return [mt.constant(image) for _, image in best]


@wrong("hardest", "on the way")
def hardest_of_all_numpy_copies(batches, count):
    return hardest_in_numpy(batches, 10**9)[:count]


@wrong("hardest", "on the way")
def hardest_as_numpy_views(batches, count):
    best = []
    for images, losses in batches:
        best += zip(losses.numpy(), images.numpy(), strict=True)
        best = sorted(best, key=lambda pair: -pair[0])[:count]
    return [mt.constant(image) for _, image in best]
