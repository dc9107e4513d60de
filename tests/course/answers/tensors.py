"""Other answers to the exercises of the chapter on tensors."""

import random

import numpy as np

import minitensor as mt
from tests.course.answers.marks import right, wrong


@right("count_pixels")
def multiplies_to_a_numpy_integer(batch):
    return np.prod(batch.shape[:3])


@wrong("count_pixels", "it is a float")
def divides_to_a_float(batch):
    return batch.size / batch.shape[-1]


@wrong("count_pixels", "should be 'int'")
def counts_in_a_tensor(batch):
    return mt.size(batch) // batch.shape[-1]


@right("lonely")
def stacks_again_and_again(number, rank):
    t = mt.constant(number)
    while t.rank < rank:
        t = mt.stack([t])
    return t


@wrong("lonely")
def never_gives_a_scalar(number, rank):
    return mt.fill([1] * max(rank, 1), number)


@right("shape_of")
def collects_the_shapes_in_a_set(values):
    if not isinstance(values, list):
        return ()
    shapes = {collects_the_shapes_in_a_set(item) for item in values} or {()}
    if len(shapes) > 1 or "uneven" in shapes:
        return "uneven"
    return (len(values), *shapes.pop())


@right("shape_of")
def goes_level_by_level(values):
    shape, level = [], [values]
    while any(isinstance(item, list) for item in level):
        if not all(isinstance(item, list) and len(item) == len(level[0]) for item in level):
            return "uneven"
        shape.append(len(level[0]))
        level = [x for item in level for x in item]
    return tuple(shape)


def shape_from(values, choose):
    """The shape, when only the items that `choose` picks from each list are compared."""
    if not isinstance(values, list):
        return ()
    shapes = {shape_from(item, choose) for item in choose(values)} or {()}
    if len(shapes) > 1 or "uneven" in shapes:
        return "uneven"
    return (len(values), *shapes.pop())


@wrong("shape_of", "[[1, 2], [3, 4], [5]]")
def compares_the_first_two_items(values):
    return shape_from(values, lambda items: items[:2])


@wrong("shape_of")
def compares_the_first_and_last_items(values):
    return shape_from(values, lambda items: items[:1] + items[-1:])


@wrong("shape_of")
def compares_only_the_last_two(values):
    return shape_from(values, lambda items: items[-2:])


@wrong("shape_of")
def compares_only_lengths(values):
    if not isinstance(values, list):
        return ()
    if len({len(x) if isinstance(x, list) else None for x in values}) > 1:
        return "uneven"
    inner = compares_only_lengths(values[0]) if values else ()
    return inner if inner == "uneven" else (len(values), *inner)


@wrong("shape_of")
def knows_only_integers(values):
    if isinstance(values, int):
        return ()
    shapes = {knows_only_integers(x) for x in values} or {()}
    return "uneven" if len(shapes) > 1 or "uneven" in shapes else (len(values), *shapes.pop())


@wrong("shape_of")
def takes_zero_for_an_empty_list(values):
    if not values:
        return (0,)
    if not isinstance(values, list):
        return ()
    shapes = {takes_zero_for_an_empty_list(x) for x in values}
    return "uneven" if len(shapes) > 1 or "uneven" in shapes else (len(values), *shapes.pop())


@wrong("shape_of", "`shape`")
def asks_numpy(values):
    try:
        return np.shape(values)
    except ValueError:
        return "uneven"


@right("countdown")
def subtracts_a_range(n):
    return n - mt.range(n + 1)


@wrong("countdown", "should be int32")
def counts_in_int64(n):
    return mt.constant(np.arange(n, -1, -1))


@right("throw_dice")
def floors_uniform_floats(throws, dice):
    return mt.cast(mt.random.uniform([throws, dice], 1, 7), mt.int32)


@right("throw_dice")
def throws_in_python(throws, dice):
    return mt.constant([[random.randint(1, 6) for _ in range(dice)] for _ in range(throws)])


@right("throw_dice")
def sets_a_seed_first(throws, dice):
    mt.random.set_seed(7)
    return mt.random.uniform([throws, dice], 1, 7, mt.int32)


@wrong("throw_dice", "should be 'tensor'")
def leaves_the_dice_in_numpy(throws, dice):
    return np.random.default_rng(0).integers(1, 7, (throws, dice), np.int32)


@wrong("throw_dice", "not fair: 1 and 6")
def rounds_uniform_floats(throws, dice):
    return mt.cast(mt.round(mt.random.uniform([throws, dice], 1, 6)), mt.int32)


@wrong("throw_dice", "too seldom")
def clips_a_bell_curve(throws, dice):
    return mt.cast(
        mt.clip_by_value(mt.round(mt.random.normal([throws, dice], 3.5, 1.5)), 1, 6), mt.int32
    )


@wrong("throw_dice", "too seldom")
def wraps_ten_faces_around(throws, dice):
    return mt.random.uniform([throws, dice], 0, 10, mt.int32) % 6 + 1


@wrong("throw_dice", "different rows")
def repeats_one_throw(throws, dice):
    return mt.stack([mt.random.uniform([dice], 1, 7, mt.int32)] * throws)


@wrong("throw_dice")
def repeats_one_die(throws, dice):
    return mt.stack([mt.random.uniform([throws], 1, 7, mt.int32)] * dice, axis=1)


@wrong("throw_dice")
def counts_round_the_faces(throws, dice):
    return mt.reshape(mt.range(throws * dice) % 6 + 1, [throws, dice])


@right("with_click")
def joins_around_the_click(sound, position):
    return mt.concat([sound[:position], mt.ones([1], sound.dtype), sound[position + 1 :]], 0)


@wrong("with_click")
def adds_the_click(sound, position):
    return sound + mt.one_hot(position, len(sound), dtype=sound.dtype)


@right("morse")
def spells_out_a_pattern(code, beep):
    pattern = "0".join("1" if sign == "." else "111" for sign in code)
    return mt.constant(np.concatenate([beep.numpy() * int(x) for x in pattern]))


def spell(code, beep, silence):
    parts = []
    for sign in code:
        parts += [silence] + [beep] * (1 if sign == "." else 3)
    return mt.concat(parts[1:], 0)


@wrong("morse")
def finds_the_last_sign_by_its_value(code, beep):
    parts = []
    for sign in code:
        parts += [beep] * (1 if sign == "." else 3)
        if sign != code[-1]:
            parts.append(mt.zeros_like(beep))
    return mt.concat(parts, 0)


@wrong("morse", "should be int16")
def spells_in_a_list(code, beep):
    return mt.constant(spell(code, beep, beep * 0).numpy().tolist())


@right("model_input")
def converts_in_pillow(image):
    return mt.constant(np.asarray(image.convert("RGB")) / 255, mt.float32)


@wrong("model_input")
def divides_by_the_brightest(image):
    pixels = mt.cast(mt.from_pixels(image), mt.float32)
    return pixels / mt.reduce_max(pixels)


@wrong("model_input")
def takes_a_palette_for_grey(image):
    pixels = mt.cast(mt.constant(image), mt.float32) / 255
    return mt.stack([pixels] * 3, axis=2) if pixels.rank == 2 else pixels[:, :, :3]


@right("complete_rows")
def masks_in_numpy(table, names):
    values = table[names].to_numpy(dtype=np.float32)
    return mt.constant(values[~np.isnan(values).any(axis=1)])


@wrong("complete_rows")
def keeps_the_tables_order(table, names):
    return mt.constant(table[[x for x in table if x in names]].dropna(), mt.float32)


@wrong("complete_rows")
def keeps_positive_rows(table, names):
    values = table[names]
    return mt.constant(values[(values >= 0).all(axis=1)], mt.float32)


@right("photo_batch")
def resizes_in_numpy(images, height, width):
    arrays = [np.asarray(image.convert("RGB").resize((width, height))) for image in images]
    return mt.constant(np.stack(arrays) / 255, mt.float32)


@wrong("photo_batch")
def scales_by_the_brightest(images, height, width):
    batch = resizes_in_numpy(images, height, width)
    return batch / mt.reduce_max(batch)


@wrong("photo_batch")
def takes_palettes_for_grey(images, height, width):
    return mt.stack([takes_a_palette_for_grey(image.resize((width, height))) for image in images])


matvec, inv = mt.linalg.matvec, mt.linalg.inv


@right("components_in")
def uses_cramers_rule(first, second, arrow):
    def area(a, b):
        return a[0] * b[1] - a[1] * b[0]

    return mt.stack([area(arrow, second), area(first, arrow)]) / area(first, second)


@wrong("components_in")
def counts_whole_blocks(first, second, arrow):
    return mt.round(uses_cramers_rule(first, second, arrow))


@right("true_length")
def measures_with_the_metric(basis, components):
    return mt.sqrt(mt.reduce_sum(components * matvec(mt.transpose(basis) @ basis, components)))


@wrong("true_length")
def assumes_two_axes(basis, components):
    arrow = matvec(basis, components)
    return mt.sqrt(arrow[0] ** 2 + arrow[1] ** 2)


@right("move_action")
def changes_the_basis_in_one_step(action, old, new):
    change = inv(old) @ new
    return inv(change) @ action @ change


@wrong("move_action")
def moves_like_a_metric(action, old, new):
    change = inv(old) @ new
    return mt.transpose(change) @ action @ change
