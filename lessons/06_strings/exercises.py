"""The exercises of the chapter on strings. Reading on gives the solutions away."""

import minitensor as mt
from minitensor.course import exercise

# Bytes, code points and characters


@exercise(
    lambda: [
        (mt.constant(["tea", "thé"]),),
        (mt.constant(["茶", "", "green tea!", "a🍵", "чай", "x"]),),
        # The last ASCII code point and the first other one, and a word with ASCII at both ends.
        (mt.constant(["\x7f", "\x80", "naïve", "R2-D2\n", "~", "42", " "]),),
    ],
    hints=[
        "How many bytes does an ASCII code point take? And any other?",
        "Measure each word in two units.",
    ],
)
def is_ascii(words):
    return mt.strings.length(words) == mt.strings.length(words, unit="UTF8_CHAR")


@is_ascii.mistake("That is the opposite: `True` for the words that are not ASCII.")
def _(words):
    return mt.strings.length(words) > mt.strings.length(words, unit="UTF8_CHAR")


@is_ascii.mistake("That lets é through. A byte goes up to 255, but ASCII ends at 127.")
def _(words):
    return mt.reduce_all(mt.strings.unicode_decode(words, "UTF-8") < 256, axis=1)


@is_ascii.mistake("Every word passed. If you compare two lengths, do they have different units?")
def _(words):
    return mt.strings.length(words) == mt.strings.length(words, unit="BYTE")


@exercise(
    lambda: [
        (mt.constant(["thé", "чайник"]), 3),
        (mt.constant(["tea", "茶", "", "乌龙茶", "ok", "绿茶"]), 2),
    ],
    hints=[
        "Cut all the words and add the dots. Then choose, for each word, the cut or the original.",
        'Both `length` and `substr` need `unit="UTF8_CHAR"`.',
    ],
)
def shorten(words, limit):
    is_long = mt.strings.length(words, unit="UTF8_CHAR") > limit
    cut = mt.strings.substr(words, 0, limit, unit="UTF8_CHAR")
    return mt.where(is_long, cut + "...", words)


@shorten.mistake("Some words that fit got dots. You measured their length in bytes.")
def _(words, limit):
    cut = mt.strings.substr(words, 0, limit, unit="UTF8_CHAR")
    return mt.where(mt.strings.length(words) > limit, cut + "...", words)


@shorten.mistake("You cut after `limit` bytes. Give `substr` a unit.")
def _(words, limit):
    is_long = mt.strings.length(words, unit="UTF8_CHAR") > limit
    return mt.where(is_long, mt.strings.substr(words, 0, limit) + "...", words)


@shorten.mistake("A word of exactly `limit` code points fits. Leave it alone.")
def _(words, limit):
    is_long = mt.strings.length(words, unit="UTF8_CHAR") >= limit
    return mt.where(is_long, mt.strings.substr(words, 0, limit, unit="UTF8_CHAR") + "...", words)


@shorten.mistake("You counted bytes. Give both `length` and `substr` a unit.")
def _(words, limit):
    is_long = mt.strings.length(words) > limit
    return mt.where(is_long, mt.strings.substr(words, 0, limit) + "...", words)


@exercise(
    lambda: [
        (mt.constant(text), room)
        for text, room in [
            ("thé茶", 6),
            ("thé茶", 7),
            ("🍵 tea", 3),
            ("🍵🍵!", 7),
            ("чай", 5),
            ("चाय", 5),
            ("चाय", 6),
            ("🍵🍵!", 8),
            ("tea", 9),
            ("tea", 0),
            ("", 2),
            # The code points on both sides of each step in size.
            *[("\x7f\x80", room) for room in (1, 2)],
            *[("\u07ff\u0800", room) for room in (2, 4)],
            *[("\uffff\U00010000", room) for room in (3, 6)],
        ]
    ],
    hints=[
        "Decode the text, and work out how many bytes each code point takes.",
        "A code point takes 1 byte, and 1 more for each of 128, 2048 and 65536 that it reaches.",
        "`cumsum` gives the bytes used so far. Keep the code points that fit, and encode them.",
    ],
    without=["loops"],
)
def fit_into(text, room):
    points = mt.strings.unicode_decode(text, "UTF-8")
    reached = points[:, mt.newaxis] >= mt.constant([128, 2048, 65536])
    sizes = 1 + mt.reduce_sum(mt.cast(reached, mt.int32), axis=1)
    return mt.strings.unicode_encode(points[mt.cumsum(sizes) <= room], "UTF-8")


@fit_into.mistake("That fits, but it may end in the middle of a code point.")
def _(text, room):
    return mt.strings.substr(text, 0, room)


@fit_into.mistake("That keeps `room` code points, which may take more than `room` bytes.")
def _(text, room):
    return mt.strings.substr(text, 0, room, unit="UTF8_CHAR")


@fit_into.mistake("You stop too early when the text can fill the room exactly.")
def _(text, room):
    pieces = mt.strings.unicode_split(text, "UTF-8")
    return mt.strings.reduce_join(pieces[mt.cumsum(mt.strings.length(pieces)) < room])


# Ragged tensors


def each(dtype, *inputs):
    """The cases for an exercise that takes one ragged tensor."""
    return lambda: [(mt.ragged.constant(rows, dtype),) for rows in inputs]


@exercise(
    each(
        mt.float32,
        [[4, 2, 5], [3]],
        [[4, 3, 4, 5, 2], [5, 4], [], [3, 1, 5]],
        [[3.5, 4.5], [1], []],
    ),
    hints=["Do what you would do for an ordinary matrix: compare, cast and add."],
    without=["loops"],
)
def count_happy(stars):
    return mt.reduce_sum(mt.cast(stars >= 4, mt.int32), axis=1)


@count_happy.mistake("A customer who gave exactly 4 stars is happy too.")
def _(stars):
    return mt.reduce_sum(mt.cast(stars > 4, mt.int32), axis=1)


@count_happy.mistake("You added the teas together. It is the ragged axis that should go away.")
def _(stars):
    return mt.reduce_sum(mt.cast(stars >= 4, mt.int32), axis=0)


@count_happy.mistake("3.5 stars are more than 3, but they are not 4 or more.")
def _(stars):
    return mt.reduce_sum(mt.cast(stars > 3, mt.int32), axis=1)


@exercise(
    each(
        mt.float32,
        [[4, 2], [5]],
        [[4, 3, 4, 5, 2], [5, 4], [], [3, 1, 5]],
        [[], [], []],
        [[], [3, 0], [2.5]],
    ),
    hints=[
        "A slice can take the last element of each row, and leaves an empty row empty.",
        "Pad that to exactly one column, with `shape=[None, 1]`. Then drop the column's axis.",
    ],
    without=["loops"],
)
def latest(stars):
    return stars[:, -1:].to_tensor(default_value=-1, shape=[None, 1])[:, 0]


@latest.mistake("If you pad first, the last column of a short row is filler. Slice, and then pad.")
def _(stars):
    return stars.to_tensor(default_value=-1)[:, -1]


@latest.mistake("An integer cannot index the ragged axis. Take a slice of length 1.")
def _(stars):
    return stars[:, -1]


@latest.mistake("Nearly. If every row is empty, padding gives no column, unless you ask for one.")
def _(stars):
    return stars[:, -1:].to_tensor(default_value=-1)[:, 0]


@latest.mistake("The values are right, but they are a column. Return a vector.")
def _(stars):
    return stars[:, -1:].to_tensor(default_value=-1, shape=[None, 1])


@latest.mistake("Those are the first ratings. The newest is the last of its row.")
def _(stars):
    return stars.to_tensor(default_value=-1, shape=[None, 1])[:, 0]


@latest.mistake("A tea with no rating got 0. It should get -1.")
def _(stars):
    return stars[:, -1:].to_tensor(shape=[None, 1])[:, 0]


@exercise(
    each(mt.int32, [[1, 2], [4]], [[4, 3], [], [5, 1, 2]], [[], [7], [2, -3, 6], [1, 1], []]),
    hints=[
        "Start from the wrong totals. In each row, they are all too large by the same amount.",
        "That amount is the sum of all the earlier rows. Get it from the vector of row sums.",
        "Subtract it as a column, as `from_the_mean` does.",
    ],
    without=["loops", "to_tensor"],
)
def running_totals(rows):
    sums = mt.reduce_sum(rows, axis=1)
    earlier = mt.cumsum(sums) - sums
    return mt.ragged.map_flat_values(mt.cumsum, rows) - earlier[:, mt.newaxis]


@running_totals.mistake("The total still runs on from one row into the next.")
def _(rows):
    return mt.ragged.map_flat_values(mt.cumsum, rows)


@running_totals.mistake(
    "`mt.cumsum` takes no ragged tensor. Start from the wrong totals that `map_flat_values` gives."
)
def _(rows):
    return mt.cumsum(rows, axis=1)


@running_totals.mistake("You took away each row's own sum too. Take away only the earlier rows.")
def _(rows):
    so_far = mt.cumsum(mt.reduce_sum(rows, axis=1))
    return mt.ragged.map_flat_values(mt.cumsum, rows) - so_far[:, mt.newaxis]


@running_totals.mistake("You took away only the row just before. Take away all the earlier rows.")
def _(rows):
    before = mt.pad(mt.reduce_sum(rows, axis=1), [[1, 0]])[:-1]
    return mt.ragged.map_flat_values(mt.cumsum, rows) - before[:, mt.newaxis]


# From text to ids


@exercise(
    lambda: [
        (mt.constant([[5, 1], [3, 0]]),),
        (mt.constant([[1, 7, 1, 2], [4, 0, 0, 0], [1, 9, 0, 0]]),),
        (mt.constant([[2, 6, 0], [0, 0, 0]]),),
    ],
    hints=["Make two masks, cast them to float32, and add each one up."],
)
def unknown_share(ids):
    unknown = mt.reduce_sum(mt.cast(ids == 1, mt.float32))
    real = mt.reduce_sum(mt.cast(ids != 0, mt.float32))
    return unknown / real


@unknown_share.mistake("You divided by the number of all positions. Leave the padding out.")
def _(ids):
    return mt.reduce_mean(mt.cast(ids == 1, mt.float32))


@unknown_share.mistake("You divided by the known tokens only. An unknown token is real too.")
def _(ids):
    return (ids == 1).cast(mt.float32).sum() / (ids > 1).cast(mt.float32).sum()


@unknown_share.mistake("The value is right, but it is float64, as when int32 is divided by int32.")
def _(ids):
    return (ids == 1).cast(mt.int32).sum() / (ids != 0).cast(mt.int32).sum()


@exercise(
    lambda: [
        (mt.strings.split(["go on", "go"]), 2),
        (mt.strings.split(["to be or not", "", "to be is to do", "do be be"]), 2),
        (mt.strings.split(["tea for two", "two"]), 3),
        (mt.strings.split(["very very hot", "Tea or tea"]), 2),
        (mt.strings.split(["tea for", "two"]), 1),
    ],
    hints=[
        "`unique_with_counts` takes a vector, and already keeps the order that we want.",
        "Compare the counts with `least`, and put that mask in square brackets.",
    ],
)
def make_vocabulary(tokens, least):
    distinct, _, counts = mt.unique_with_counts(tokens.values)
    return mt.concat([["[PAD]", "[UNK]"], distinct[counts >= least]], axis=0)


@make_vocabulary.mistake("A token that occurs exactly `least` times belongs in the list.")
def _(tokens, least):
    distinct, _, counts = mt.unique_with_counts(tokens.values)
    return mt.concat([["[PAD]", "[UNK]"], distinct[counts > least]], axis=0)


@make_vocabulary.mistake("`unique_with_counts` needs a vector. Give it `tokens.values`.")
def _(tokens, least):
    return mt.unique_with_counts(tokens)


@make_vocabulary.mistake("The two special tokens are missing. They must have the ids 0 and 1.")
def _(tokens, least):
    distinct, _, counts = mt.unique_with_counts(tokens.values)
    return distinct[counts >= least]


@make_vocabulary.mistake("You sorted by frequency. This time, keep the order of first appearance.")
def _(tokens, least):
    distinct, _, counts = mt.unique_with_counts(tokens.values)
    order = mt.argsort(counts, direction="DESCENDING", stable=True)
    common = mt.gather(distinct, order)[mt.gather(counts, order) >= least]
    return mt.concat([["[PAD]", "[UNK]"], common], axis=0)


@exercise(
    lambda: [
        (mt.ragged.constant([[0, 1], [1]]), 2),
        (mt.ragged.constant([[2, 0, 2, 0], [1]]), 3),
        (mt.ragged.constant([[3, 3, 3, 1], [], [2], [0, 3, 1]]), 5),
        (mt.ragged.constant([[1], [], [0], [2]]), 3),
    ],
    hints=[
        "Slice the ragged tensor twice: each row without its last id, and without its first.",
        "The `values` of those two slices line up: they are the two halves of every pair.",
        "Make both one-hot, with `dtype=mt.int32`. Then multiply, and sum over the pairs.",
    ],
    without=["loops"],
)
def count_pairs(ids, size):
    before = mt.one_hot(ids[:, :-1].values, size, dtype=mt.int32)
    after = mt.one_hot(ids[:, 1:].values, size, dtype=mt.int32)
    return mt.einsum("na,nb->ab", before, after)


def tally(before, after, size):
    before, after = (mt.one_hot(x.flatten(), size, dtype=mt.int32) for x in (before, after))
    return mt.einsum("na,nb->ab", before, after)


@count_pairs.mistake("You paired the end of one row with the start of the next. Slice the rows.")
def _(ids, size):
    return tally(ids.values[:-1], ids.values[1:], size)


@count_pairs.mistake("That is the transpose. The earlier id picks the row of the table.")
def _(ids, size):
    return tally(ids[:, 1:].values, ids[:, :-1].values, size)


@count_pairs.mistake("You counted padding as the id 0. Work on the ragged tensor itself.")
def _(ids, size):
    return tally(ids.to_tensor()[:, :-1], ids.to_tensor()[:, 1:], size)
