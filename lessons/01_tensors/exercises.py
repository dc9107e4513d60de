"""The exercises of the chapter on tensors. Reading on gives the solutions away."""

import numpy as np
from PIL import Image

import minitensor as mt
from minitensor.course import exercise

# What is a tensor?


def look_at_count(function, batch):
    count = function(batch)
    kind = "tensor" if mt.is_tensor(count) else type(count).__name__
    return {"the result": count, "its type": "int" if isinstance(count, np.integer) else kind}


@exercise(
    lambda: [(mt.zeros(shape, mt.uint8),) for shape in [(2, 1, 3, 3), (3, 4, 5, 1), (5, 2, 7, 4)]],
    hints=[
        "Unpack `batch.shape` into four names.",
        "One picture has as many pixels as rows times columns, whatever its number of channels.",
    ],
    observe=look_at_count,
)
def count_pixels(batch):
    pictures, height, width, _ = batch.shape
    return pictures * height * width


@count_pixels.mistake("That counts the elements. All the channels at one place are just one pixel.")
def _(batch):
    return batch.size


@count_pixels.mistake("That is the number of pixels in one picture. Count those of all of them.")
def _(batch):
    return batch.shape[1] * batch.shape[2]


@count_pixels.mistake("Not every picture has 3 channels. The shape says how many there are.")
def _(batch):
    return batch.size // 3


@count_pixels.mistake(
    "The number is right, but it is a float. `/` gives a float, and `//` does not."
)
def _(batch):
    return batch.size / batch.shape[-1]


@exercise(
    lambda: [(7, 2), (4, 0), (-1, 1), (9, 5)],
    hints=[
        "Every level of brackets adds an axis.",
        "`values = [values]` adds one level. How many times must you do that?",
    ],
)
def lonely(number, rank):
    values = number
    for _ in range(rank):
        values = [values]
    return mt.constant(values)


@lonely.mistake("That is a vector, so its rank is always 1. We want more axes, not a longer one.")
def _(number, rank):
    return mt.constant([number] * rank)


@lonely.mistake("There is one axis too many. A tensor of rank 0 has no brackets at all.")
def _(number, rank):
    return mt.constant(number, shape=[1] * (rank + 1))


def nested_lists():
    even = [[1, 2], 5, [], [[1, 2, 3], [4, 5, 6]], [[[1], [2], [3]]], [[], []], [[0], [2.5]]]
    uneven = [
        [[1, 2], [3]],
        [1, [2]],
        [[1], 2],
        [[], [1]],
        [[1, 2], [3, 4], [5]],
        [[1, 2], [3], [4, 5]],
        [[1], [2, 3], [4, 5]],
        [[1, 2], [3], [4, 5, 6]],  # as many numbers as three rows of two
        [[[1], [2]], [[3], [4, 5]]],
        [[[1], [2, 3]], [[4], [5, 6]]],
    ]
    return [(values,) for values in even + uneven]


@exercise(
    nested_lists,
    hints=[
        "Deal with a number and with an empty list first.",
        "For any other list, find the shape of each item by calling the same function on it.",
        "The items' shapes must all be equal, and none may be uneven. Then put the list's own "
        "length in front of that shape.",
    ],
    without=["constant", "tensor", "convert_to_tensor", "array", "asarray", "shape"],
)
def shape_of(values):
    def measure(part):
        if not isinstance(part, list):
            return ()
        if not part:
            return (0,)
        shapes = [measure(item) for item in part]
        if "uneven" in shapes or len(set(shapes)) > 1:
            return "uneven"
        return (len(part), *shapes[0])

    return measure(values)


def shape_of_first_items(values, count):
    if not isinstance(values, list):
        return ()
    shapes = {shape_of_first_items(item, count) for item in values[:count]} or {()}
    return "uneven" if "uneven" in shapes or len(shapes) > 1 else (len(values), *shapes.pop())


@shape_of.mistake(
    "The rectangular lists are right, but uneven ones get a shape too. Check every item."
)
def _(values):
    return shape_of_first_items(values, 1)


@shape_of.mistake(
    "`[[1, 2], [3, 4], [5]]` gets a shape, but its third item is too short. Compare all the items, "
    "and not only the first two."
)
def _(values):
    return shape_of_first_items(values, 2)


@shape_of.mistake(
    "An empty list has no first item. Give it the shape `(0,)` before you look for one."
)
def _(values):
    def measure(part):
        if not isinstance(part, list):
            return ()
        shapes = [measure(item) for item in part]
        if "uneven" in shapes or len(set(shapes)) > 1:
            return "uneven"
        return (len(part), *shapes[0])

    return measure(values)


# Making tensors


@exercise(
    lambda: [(3,), (0,), (10,)],
    hints=[
        "`mt.range` can take a negative step.",
        "It stops before its limit. What comes after 0?",
    ],
)
def countdown(n):
    return mt.range(n, -1, -1)


@countdown.mistake("The 0 is missing. `range` stops before its limit.")
def _(n):
    return mt.range(n, 0, -1)


@countdown.mistake("That counts up. Start at `n`, and use a negative step.")
def _(n):
    return mt.range(n + 1)


def look_at_dice(function, throws, dice):
    result = function(throws, dice)
    if not mt.is_tensor(result):
        return {"the type of the result": type(result).__name__, "the dice": None}
    faces = np.asarray(function(120, 50))
    shares = {face: np.mean(faces == face) for face in range(1, 7)}
    # A fair face has a share of 0.167. Chance takes it past these limits less than once in 10**10.
    seldom = [face for face, share in shares.items() if share < 0.133]
    often = [face for face, share in shares.items() if share > 0.235]
    facts = {
        "the shape": str(result.shape),
        "the dtype": result.dtype.name,
        "the number of different rows in 120 throws of 50 dice": len(np.unique(faces, axis=0)),
        "the number of different columns in 120 throws of 50 dice": len(np.unique(faces.T, axis=0)),
        "the lowest face": faces.min().item(),
        "the highest face": faces.max().item(),
        "the list of faces that come up too seldom": str(seldom),
        "the list of faces that come up too often": str(often),
    }
    return {"the type of the result": "tensor", "the dice": facts}


@exercise(
    lambda: [(3, 2), (4, 5)],
    hints=[
        "Every face is equally likely. Which of the two random functions does that?",
        "Pass the dtype, and remember that `maxval` itself is never drawn.",
    ],
    observe=look_at_dice,
)
def throw_dice(throws, dice):
    return mt.random.uniform([throws, dice], 1, 7, mt.int32)


@throw_dice.mistake("These dice never show a 6. `maxval` itself is not drawn.")
def _(throws, dice):
    return mt.random.uniform([throws, dice], 1, 6, mt.int32)


@throw_dice.mistake("These dice show 0 to 5. The lowest face should be 1.")
def _(throws, dice):
    return mt.random.uniform([throws, dice], 0, 6, mt.int32)


@throw_dice.mistake(
    "These dice are not fair: 1 and 6 come up too seldom. Rounding floats from 1 to 6 does that, "
    "since only half as many round to each end. Ask `uniform` for integers."
)
def _(throws, dice):
    return mt.cast(mt.round(mt.random.uniform([throws, dice], 1, 6)), mt.int32)


@throw_dice.mistake("The axes are swapped. Each throw is a row, so `throws` comes first.")
def _(throws, dice):
    return mt.random.uniform([dice, throws], 1, 7, mt.int32)


@exercise(
    lambda: [
        (mt.zeros([3]), 1),
        (mt.constant([0.5, -0.5, 0.25, 0.0]), 0),
        (mt.constant([4, 5, 6, 7, 8], mt.int16), 4),
    ],
    hints=[
        "A tensor cannot change, but a NumPy array can.",
        "Give the copy a name, change it, and make a new tensor from it.",
    ],
)
def with_click(sound, position):
    samples = sound.numpy()
    samples[position] = 1
    return mt.constant(samples)


@with_click.mistake("The sound is unchanged. `.numpy()` gives a copy: make a new tensor from that.")
def _(sound, position):
    sound.numpy()[position] = 1
    return sound


@with_click.mistake("The numbers are right, but this is still a NumPy array. Make a tensor of it.")
def _(sound, position):
    samples = sound.numpy()
    samples[position] = 1
    return samples


@exercise(
    lambda: [
        (".-", mt.constant([7.0])),
        ("-", mt.constant([0.5, -0.5])),
        ("-..", mt.constant([1, 2, -3])),
        ("--", mt.constant([4, -4], mt.int16)),
    ],
    hints=[
        "Collect the pieces in a Python list, and join them once, at the end.",
        "The silence needs the shape and the dtype of `beep`. One function gives you both.",
        "Add a silence before each sign, unless the list is still empty.",
    ],
)
def morse(code, beep):
    pieces = []
    for sign in code:
        if pieces:
            pieces.append(mt.zeros_like(beep))
        pieces += [beep] if sign == "." else [beep, beep, beep]
    return mt.concat(pieces, axis=0)


def signs(code, beep):
    return [mt.tile(beep, [1 if sign == "." else 3]) for sign in code]


@morse.mistake("There is a silence after the last sign. Silences go only between signs.")
def _(code, beep):
    return mt.concat([x for sign in signs(code, beep) for x in (sign, mt.zeros_like(beep))], 0)


@morse.mistake("The signs run together. Put a silence between each sign and the next.")
def _(code, beep):
    return mt.concat(signs(code, beep), 0)


@morse.mistake("The silence is always float32, but it needs the dtype of `beep`.")
def _(code, beep):
    pieces = [x for sign in signs(code, beep) for x in (sign, mt.zeros(beep.shape))]
    return mt.concat(pieces[:-1], 0)


@morse.mistake("`beep * 3` is a louder beep, not a longer one. A dash is three pieces in a row.")
def _(code, beep):
    louder = [beep if sign == "." else beep * 3 for sign in code]
    return mt.concat([x for sign in louder for x in (sign, mt.zeros_like(beep))][:-1], 0)


# Images and tables


def small_images():
    colours = np.array([[[255, 0, 51], [0, 102, 204]]], np.uint8)
    greys = np.array([[0, 51], [102, 153], [204, 230]], np.uint8)
    image = Image.fromarray(colours)
    return [(image,), (Image.fromarray(greys),), (image.convert("RGBA"),), (image.convert("P"),)]


@exercise(
    small_images,
    hints=["One function gives three channels for every mode.", "Cast first, and then divide."],
)
def model_input(image):
    return mt.cast(mt.from_pixels(image), mt.float32) / 255


@model_input.mistake("These floats still run up to 255. A cast does not change the scale.")
def _(image):
    return mt.cast(mt.from_pixels(image), mt.float32)


@model_input.mistake("That is float64, which is what dividing int32 gives. Cast to float32 first.")
def _(image):
    return mt.from_pixels(image) / 255


@model_input.mistake("Those are the numbers as Pillow stores them. Not every mode is RGB.")
def _(image):
    return mt.cast(mt.constant(image), mt.float32) / 255


def tables_with_holes():
    import pandas as pd  # a browser fetches it only for the lesson that imports it

    small = pd.DataFrame({"rain": [1.5, None, 4.0], "wind": [None, 7.0, 9.0]})
    larger = pd.DataFrame(
        {
            "day": ["Mon", "Tue", "Wed", "Thu", "Fri"],
            "rain": [0.5, 2.0, None, 0.0, 8.5],
            "wind": [3, 11, 6, 4, 20],
            "warmth": [-2.5, 4.0, 0.5, None, -1.0],
            "sun": [None, 1.0, 5.5, 9.0, 2.5],
        }
    )
    choices = [["wind", "rain"], ["sun", "rain", "wind"], ["warmth"]]
    return [(small, ["rain"]), *[(larger, names) for names in choices]]


@exercise(
    tables_with_holes,
    hints=[
        "There are three steps: choose columns, drop rows, and convert.",
        "`dropna` looks at every column of the table that it is given. So which step comes first?",
    ],
)
def complete_rows(table, names):
    return mt.constant(table[names].dropna(), mt.float32)


@complete_rows.mistake("Too many rows are gone. A hole in a column that we do not use is harmless.")
def _(table, names):
    return mt.constant(table.dropna()[names], mt.float32)


@complete_rows.mistake("The holes are still there, as NaN. Leave those rows out.")
def _(table, names):
    return mt.constant(table[names], mt.float32)


@complete_rows.mistake("That is float64, as pandas had it. Name the dtype when you convert.")
def _(table, names):
    return mt.constant(table[names].dropna())


def mixed_images():
    orange = Image.new("RGB", (3, 3), (255, 153, 0))
    grey, blue = Image.new("L", (2, 5), 51), Image.new("RGBA", (7, 4), (0, 102, 204, 255))
    green = Image.new("RGB", (4, 2), (0, 153, 102)).convert("P")
    return [([orange], 1, 2), ([grey, green], 4, 2), ([blue, grey, orange, blue], 2, 5)]


@exercise(
    mixed_images,
    hints=[
        "Resize each picture while it is a Pillow image, and then convert it.",
        "Pillow puts the width first.",
        "Which function joins tensors along a new first axis?",
    ],
)
def photo_batch(images, height, width):
    pictures = [mt.from_pixels(image.resize((width, height))) for image in images]
    return mt.cast(mt.stack(pictures), mt.float32) / 255


def resized(images, size):
    return [mt.cast(mt.from_pixels(image.resize(size)), mt.float32) for image in images]


@photo_batch.mistake("Height and width are swapped. Pillow wants (width, height).")
def _(images, height, width):
    return mt.stack(resized(images, (height, width))) / 255


@photo_batch.mistake("That is one tall picture. A batch needs a new axis, which `stack` makes.")
def _(images, height, width):
    return mt.concat(resized(images, (width, height)), 0) / 255


@photo_batch.mistake("The values run up to 255. They should run from 0 to 1.")
def _(images, height, width):
    return mt.stack(resized(images, (width, height)))


# A change of basis


def as_floats(*cases):
    return [tuple(mt.constant(values, mt.float32) for values in case) for case in cases]


@exercise(
    lambda: as_floats(
        ([2, 0], [1, 1], [7, 1]), ([1, 2], [-1, 3], [4, 3]), ([0, 4], [2, 1], [-6, 4])
    ),
    hints=[
        "Make a matrix whose columns are the two steps.",
        "That matrix translates from the basis to the map. You need the other direction.",
    ],
)
def components_in(first, second, arrow):
    basis = mt.stack([first, second], axis=1)
    return mt.linalg.matvec(mt.linalg.inv(basis), arrow)


@components_in.mistake("That translates from the basis to the map. Use the inverse to go back.")
def _(first, second, arrow):
    return mt.linalg.matvec(mt.stack([first, second], axis=1), arrow)


@components_in.mistake("The steps are the rows of your matrix. They must be its columns.")
def _(first, second, arrow):
    return mt.linalg.matvec(mt.linalg.inv(mt.stack([first, second])), arrow)


@components_in.mistake("Those are dot products with the steps: the rule for a slope, not an arrow.")
def _(first, second, arrow):
    return mt.linalg.matvec(mt.stack([first, second]), arrow)


SLANTED = [[2, 1], [0, 1]]
TILTED = [[1, -1], [2, 3]]
SOLID = [[1, 0, 2], [1, 2, 0], [0, 1, 1]]


@exercise(
    lambda: as_floats((SLANTED, [-0.5, 4]), (TILTED, [2, 1]), (SOLID, [1, -2, 3])),
    hints=[
        "The square root of a dot product with itself is a length only in the map's components.",
        "So translate the arrow to the map first, or else use the metric.",
    ],
)
def true_length(basis, components):
    arrow = mt.linalg.matvec(basis, components)
    return mt.sqrt(mt.reduce_sum(arrow * arrow))


@true_length.mistake("That ignores the basis. Its steps need not be 1 km long, or at right angles.")
def _(basis, components):
    return mt.norm(components)


@true_length.mistake("That is the square of the length. Take its root.")
def _(basis, components):
    return mt.norm(mt.linalg.matvec(basis, components)) ** 2


@true_length.mistake("That translates the wrong way. From a basis to the map needs no inverse.")
def _(basis, components):
    return mt.norm(mt.linalg.matvec(mt.linalg.inv(basis), components))


@exercise(
    lambda: as_floats(
        ([[1, 2], [3, 5]], SLANTED, TILTED),
        ([[2, 3], [1, -4]], TILTED, SLANTED),
        ([[1, 2, 5], [3, -1, 4], [2, 7, 3]], SOLID, [[2, 1, 0], [0, 1, 3], [1, 0, 1]]),
    ),
    hints=[
        "No matrix takes you straight from one town to the other. Go through the map.",
        "An arrow arrives in `new`. It goes to the map, to `old`, through `action`, and all the "
        "way back. That is five matrices.",
        "With `@`, the step that comes first is written last.",
    ],
    tolerance=1e-3,
)
def move_action(action, old, new):
    on_the_map = old @ action @ mt.linalg.inv(old)
    return mt.linalg.inv(new) @ on_the_map @ new


@move_action.mistake("That treats `action` as if it were in the map's basis. It is in `old`.")
def _(action, old, new):
    return mt.linalg.inv(new) @ action @ new


@move_action.mistake("That is the transformation in the map's basis. Now take it on to `new`.")
def _(action, old, new):
    return old @ action @ mt.linalg.inv(old)


@move_action.mistake("The order is reversed. In `a @ b`, it is `b` that acts first.")
def _(action, old, new):
    return new @ mt.linalg.inv(old) @ action @ old @ mt.linalg.inv(new)


@move_action.mistake(
    "Two translations are missing. `action` takes and gives components in `old`, so it needs a "
    "translation on each side to reach the map, and one more on each side to reach `new`."
)
def _(action, old, new):
    return mt.linalg.inv(new) @ action @ old
