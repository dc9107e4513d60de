"""Other answers to the exercises of the chapter on strings."""

import collections

import minitensor as mt
from tests.course.answers.marks import right, wrong


@right("is_ascii")
def asked_of_python(words):
    return mt.constant([word.isascii() for word in words.numpy()])


@right("is_ascii")
def matched_by_a_pattern(words):
    return mt.strings.regex_full_match(words, r"[\x00-\x7f]*")


@wrong("is_ascii")
def up_to_128(words):
    return mt.reduce_all(mt.strings.unicode_decode(words, "UTF-8") <= 128, axis=1)


@wrong("is_ascii")
def below_127(words):
    return mt.reduce_all(mt.strings.unicode_decode(words, "UTF-8") < 127, axis=1)


@right("shorten")
def cut_in_python(words, limit):
    texts = [word.decode() for word in words.numpy()]
    return mt.constant([t if len(t) <= limit else t[:limit] + "..." for t in texts])


@right("shorten")
def dots_where_the_cut_differs(words, limit):
    cut = mt.strings.substr(words, 0, limit, unit="UTF8_CHAR")
    return cut + mt.where(cut == words, "", "...")


@wrong("shorten")
def one_too_long_left_alone(words, limit):
    cut = mt.strings.substr(words, 0, limit, unit="UTF8_CHAR")
    return mt.where(mt.strings.length(words, unit="UTF8_CHAR") > limit + 1, cut + "...", words)


@right("fit_into")
def broken_end_ignored(text, room):
    return mt.constant(text.numpy()[:room].decode(errors="ignore"))


@right("fit_into")
def one_step_for_each_bound(text, room):
    points = mt.strings.unicode_decode(text, "UTF-8")
    sizes = 1 + sum(mt.cast(points >= bound, mt.int32) for bound in (128, 2048, 65536))
    return mt.strings.unicode_encode(points[mt.cumsum(sizes) <= room], "UTF-8")


@wrong("fit_into")
def bounds_included(text, room):
    points = mt.strings.unicode_decode(text, "UTF-8")
    sizes = mt.where(points <= 128, 1, mt.where(points <= 2048, 2, mt.where(points <= 65536, 3, 4)))
    return mt.strings.unicode_encode(points[mt.cumsum(sizes) <= room], "UTF-8")


@wrong("fit_into", "loop")
def shortened_in_a_loop(text, room):
    letters = text.numpy().decode()
    while len(letters.encode()) > room:
        letters = letters[:-1]
    return mt.constant(letters)


@right("count_happy")
def padded_and_counted(stars):
    return mt.reduce_sum(mt.cast(stars.to_tensor() >= 4, mt.int32), axis=1)


@wrong("count_happy", "loop")
def counted_in_python(stars):
    return mt.constant([sum(s >= 4 for s in row) for row in stars.to_list()])


@wrong("count_happy", "3.5 stars")
def more_than_three(stars):
    return mt.reduce_sum(mt.cast(stars > 3, mt.int32), axis=1)


@wrong("count_happy")
def exactly_four_or_five(stars):
    return mt.reduce_sum(mt.cast((stars == 4) | (stars == 5), mt.int32), axis=1)


@right("latest")
def sum_of_the_last_slice(stars):
    return mt.where(stars.row_lengths() > 0, mt.reduce_sum(stars[:, -1:], axis=1), -1.0)


@wrong("latest", "loop")
def last_in_python(stars):
    return mt.constant([row[-1] if row else -1.0 for row in stars.to_list()])


@wrong("latest", "first ratings")
def first_rating(stars):
    return stars.to_tensor(-1, shape=[None, 1])[:, 0]


@wrong("latest")
def zero_taken_for_none(stars):
    last = mt.reduce_sum(stars[:, -1:], axis=1)
    return mt.where(last == 0, -1.0, last)


@right("running_totals")
def table_of_earlier_elements(rows):
    row, position = rows.value_rowids(), mt.range(len(rows.values))
    counts = (row[:, mt.newaxis] == row) & (position[:, mt.newaxis] >= position)
    return rows.with_values(mt.reduce_sum(mt.where(counts, rows.values, 0), axis=1))


@wrong("running_totals", "all the earlier rows")
def only_the_row_before_taken_off(rows):
    before = mt.concat([[0], mt.reduce_sum(rows, axis=1)[:-1]], 0)
    return mt.ragged.map_flat_values(mt.cumsum, rows) - before[:, mt.newaxis]


@wrong("running_totals")
def smallest_total_taken_for_the_first(rows):
    totals = mt.ragged.map_flat_values(mt.cumsum, rows)
    return totals - mt.reduce_min(totals - rows, axis=1)[:, mt.newaxis]


@wrong("running_totals", "`to_tensor`")
def padded_and_cut_again(rows):
    return mt.RaggedTensor.from_tensor(mt.cumsum(rows.to_tensor(), axis=1), rows.row_lengths())


@right("unknown_share")
def mean_over_real_tokens(ids):
    return mt.reduce_mean(mt.cast(ids[ids != 0] == 1, mt.float32))


@wrong("unknown_share")
def mean_of_each_rows_share(ids):
    return ((ids == 1).cast(mt.float32).sum(1) / (ids > 0).cast(mt.float32).sum(1)).mean()


@right("make_vocabulary")
def with_a_counter(tokens, least):
    counts = collections.Counter(tokens.values.numpy())
    return mt.constant([b"[PAD]", b"[UNK]"] + [word for word, n in counts.items() if n >= least])


@wrong("make_vocabulary", "by frequency")
def most_common_first(tokens, least):
    counts = collections.Counter(tokens.values.numpy()).most_common()
    return mt.constant([b"[PAD]", b"[UNK]"] + [word for word, n in counts if n >= least])


@wrong("make_vocabulary")
def once_for_each_text(tokens, least):
    counts = collections.Counter(w for row in tokens.to_list() for w in dict.fromkeys(row))
    return mt.constant([b"[PAD]", b"[UNK]"] + [word for word, n in counts.items() if n >= least])


@right("count_pairs")
def pairs_scattered(ids, size):
    pairs = mt.stack([ids[:, :-1].values, ids[:, 1:].values], axis=1)
    return mt.scatter_nd(pairs, mt.ones([len(pairs)], mt.int32), [size, size])


@right("count_pairs")
def padded_with_no_id(ids, size):
    hot = mt.one_hot(ids.to_tensor(-1), size, dtype=mt.int32)
    return mt.einsum("tpa,tpb->ab", hot[:, :-1], hot[:, 1:])


@right("count_pairs")
def one_hot_for_each_slice(ids, size):
    first, second = [mt.one_hot(x.values, size, dtype=mt.int32) for x in (ids[:, :-1], ids[:, 1:])]
    return mt.transpose(first) @ second


@wrong("count_pairs")
def each_pair_once(ids, size):
    hot = mt.one_hot(ids.to_tensor(-1), size, dtype=mt.int32)
    return mt.minimum(mt.einsum("tpa,tpb->ab", hot[:, :-1], hot[:, 1:]), 1)
