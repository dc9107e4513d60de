"""The exercises on Variables and gradient descent. Reading on gives the solutions away."""

import minitensor as mt
from minitensor.course import exercise

# Variables


def both_afterwards(function, a, b):
    function(a, b)
    return {"`a` afterwards": a, "`b` afterwards": b}


@exercise(
    lambda: [
        (mt.Variable(1), mt.Variable(2)),
        (mt.Variable([[1.0, 2.0, 3.0]]), mt.Variable([[-4.0, 0.5, 6.0]])),
        (mt.Variable([1e10, 2.0, 0.0]), mt.Variable([3.0, -1e10, 7.0])),
    ],
    hints=[
        "Only an assignment changes what is in a box. You need two of them.",
        "The first assignment replaces a value that you still need. Keep it as a tensor.",
    ],
    observe=both_afterwards,
)
def swap(a, b):
    old_a = a.read_value()
    a.assign(b)
    b.assign(old_a)


@swap.mistake("Neither Variable changed. `=` only moves names: use `assign`.")
def _(a, b):
    a, b = b, a


@swap.mistake("Adding the two rounds a small number away beside a large one. Keep a snapshot.")
def _(a, b):
    a.assign_add(b)
    b.assign(a - b)
    a.assign_sub(b)


@swap.mistake(
    "Both now hold the value of `b`. Take a snapshot of `a` before you assign to it: `old = a` is "
    "only another name for the same box."
)
def _(a, b):
    old_a = a
    a.assign(b)
    b.assign(old_a)


@swap.mistake(
    "Both now hold the value of `a`. Take a snapshot of `b` before you assign to it: `old = b` is "
    "only another name for the same box."
)
def _(a, b):
    b.assign(a)
    a.assign(b)


def average_afterwards(function, average, value, keep):
    function(average, value, keep)
    return {"`average` afterwards": average}


@exercise(
    lambda: [
        (mt.Variable(8.0), mt.constant(4.0), 0.75),
        (mt.Variable([10.0, 0.0, -5.0]), mt.constant([20.0, 1.0, 5.0]), 0.9),
    ],
    hints=[
        "With `keep=0.75`, an average of 8 and a value of 4 give 6 + 1.",
        "Compute the new average as a tensor, and then put it in the box.",
    ],
    observe=average_afterwards,
)
def fade(average, value, keep):
    average.assign(keep * average + (1 - keep) * value)


@fade.mistake("The Variable did not change. `average = ...` only moves the name: use `assign`.")
def _(average, value, keep):
    average = keep * average + (1 - keep) * value


@fade.mistake("The two fractions are exchanged. `keep` is the share of the old average.")
def _(average, value, keep):
    average.assign((1 - keep) * average + keep * value)


@fade.mistake("The new average was added to the old one. It should replace it.")
def _(average, value, keep):
    average.assign_add(keep * average + (1 - keep) * value)


def means_and_batches():
    return [
        (mt.Variable([2.0]), mt.Variable(3), mt.constant([[10.0]])),
        (mt.Variable([0.0, 0.0]), mt.Variable(0), mt.constant([[1.0, 4], [2, 6], [6, 11]])),
        (mt.Variable([1.0, -2, 5]), mt.Variable(6), mt.constant([[3.0, 0, 1], [7, 4, -3]])),
    ]


def mean_and_count_afterwards(function, mean, count, batch):
    function(mean, count, batch)
    return {"`mean` afterwards": mean, "`count` afterwards": count}


@exercise(
    means_and_batches,
    hints=[
        "The mean and the count together tell you the sum of the earlier rows.",
        "`count` is int32, so cast it before it meets a float.",
        "You need both the old count and the new one. Mind the order of reading and assigning.",
    ],
    observe=mean_and_count_afterwards,
)
def absorb(mean, count, batch):
    total = mean * mt.cast(count, mt.float32) + mt.reduce_sum(batch, axis=0)
    count.assign_add(batch.shape[0])
    mean.assign(total / mt.cast(count, mt.float32))


@absorb.mistake("Neither Variable changed. `=` only moves names: use `assign`.")
def _(mean, count, batch):
    count = count + batch.shape[0]


@absorb.mistake(
    "The old mean and the batch's mean got equal weights. Weight each by its number of rows."
)
def _(mean, count, batch):
    count.assign_add(batch.shape[0])
    mean.assign((mean + mt.reduce_mean(batch, axis=0)) / 2)


@absorb.mistake("The old mean was weighted by the new count. Use the count from before the batch.")
def _(mean, count, batch):
    count.assign_add(batch.shape[0])
    rows = mt.cast(count, mt.float32)
    mean.assign((mean * rows + mt.reduce_sum(batch, axis=0)) / rows)


@absorb.mistake("The batch's rows were counted twice. After `count.assign_add`, it includes them.")
def _(mean, count, batch):
    count.assign_add(batch.shape[0])
    rows = mt.cast(count, mt.float32)
    mean.assign((mean * rows + mt.reduce_sum(batch, axis=0)) / (rows + batch.shape[0]))


@absorb.mistake("The mean is right, but `count` did not change. It needs an assignment too.")
def _(mean, count, batch):
    rows = mt.cast(count, mt.float32)
    mean.assign((mean * rows + mt.reduce_sum(batch, axis=0)) / (rows + batch.shape[0]))


# Gradient descent


def variables_and_gradients():
    return [
        ([mt.Variable(3.0)], [mt.constant(4.0)], 0.25),
        (
            [mt.Variable([1.0, 2.0, 3.0]), mt.Variable(-1.0)],
            [mt.constant([10.0, 0.0, -20.0]), mt.constant(5.0)],
            0.1,
        ),
    ]


def variables_afterwards(function, variables, gradients, rate):
    boxes = list(variables)  # the answer may put other things in its list
    function(variables, gradients, rate)
    return {"the Variables afterwards": boxes}


@exercise(
    variables_and_gradients,
    hints=[
        "`zip` pairs each Variable with its gradient.",
        "Section 3 has the line that moves one Variable.",
    ],
    observe=variables_afterwards,
)
def descend(variables, gradients, rate):
    for variable, gradient in zip(variables, gradients, strict=True):
        variable.assign_sub(rate * gradient)


@descend.mistake("No Variable changed. `v = v - step` only moves the name: use `assign_sub`.")
def _(variables, gradients, rate):
    return [v - rate * gradient for v, gradient in zip(variables, gradients, strict=True)]


@descend.mistake("That step goes uphill. The gradient points up, so subtract it.")
def _(variables, gradients, rate):
    for variable, gradient in zip(variables, gradients, strict=True):
        variable.assign_add(rate * gradient)


@descend.mistake("You subtracted the whole gradient. Multiply it by the rate first.")
def _(variables, gradients, rate):
    for variable, gradient in zip(variables, gradients, strict=True):
        variable.assign_sub(gradient)


def weights_and_examples():
    cases = [
        ([1.0], [[1.0], [2.0], [3.0]], [2.0, 1.0, 5.0]),
        ([1.0, -2.0], [[1.0, 0.0], [2.0, 1.0], [-1.0, 3.0]], [0.0, 4.0, -2.0]),
        ([0.5, 1.0, 2.0], [[2.0, 1.0, 0.0], [4.0, -3.0, 1.0]], [5.0, -1.0]),
    ]
    return [tuple(map(mt.constant, case)) for case in cases]


@exercise(
    weights_and_examples,
    hints=[
        "First find all the errors, as a vector of shape `(n,)`.",
        "The slope for `w[j]` is the formula of section 2, with column `j` in the place of `x`.",
        "Make the errors a column, of shape `(n, 1)`, so that they broadcast over `x`.",
    ],
    without=["GradientTape", "loops"],
)
def weights_gradient(w, x, y):
    error = mt.reduce_sum(x * w, axis=1) - y
    return mt.reduce_mean(2 * error[:, mt.newaxis] * x, axis=0)


@weights_gradient.mistake("That is half of the gradient. The derivative of a square has a 2 in it.")
def _(w, x, y):
    error = mt.reduce_sum(x * w, axis=1) - y
    return mt.reduce_mean(error[:, mt.newaxis] * x, axis=0)


@weights_gradient.mistake("That is `n` times too large. The loss is a mean, not a sum.")
def _(w, x, y):
    error = mt.reduce_sum(x * w, axis=1) - y
    return mt.reduce_sum(2 * error[:, mt.newaxis] * x, axis=0)


@weights_gradient.mistake(
    "Each error belongs to a row of `x`, but broadcasting lines the errors up with its columns. "
    "Make them a column, of shape `(n, 1)`."
)
def _(w, x, y):
    error = mt.reduce_sum(x * w, axis=1) - y
    return mt.reduce_mean(2 * error * x, axis=0)


@weights_gradient.mistake("Each input got an error of its own. Sum `x * w` along each row first.")
def _(w, x, y):
    return mt.reduce_mean(2 * (x * w - y[:, mt.newaxis]) * x, axis=0)


@weights_gradient.mistake("The sign is wrong. The error is the prediction minus `y`.")
def _(w, x, y):
    error = y - mt.reduce_sum(x * w, axis=1)
    return mt.reduce_mean(2 * error[:, mt.newaxis] * x, axis=0)


def bowl(w):
    return mt.reduce_sum(w * w)


def slope_of_bowl(w):
    return 2 * w


def steep_bowl(w):
    return 200 * bowl(w - 1)


def slope_of_steep_bowl(w):
    return 400 * (w - 1)


def rate_and_variable(function, w, loss, gradient, rate):
    calls = 0

    def counted_loss(w):
        nonlocal calls
        calls += 1
        if calls > 200:  # so that a wrong loop ends
            raise RuntimeError("No step was accepted after 200 calls of `loss`.")
        return loss(w)

    used = function(w, counted_loss, gradient, rate)
    return {"the returned rate": used, "`w` afterwards": w}


@exercise(
    lambda: [
        (mt.Variable(2.0), bowl, slope_of_bowl, 1.5),
        (mt.Variable(-4.0), bowl, slope_of_bowl, 0.25),
        (mt.Variable([1.0, -2.0]), bowl, slope_of_bowl, 8.0),
        (mt.Variable([[3.0], [0.5]]), steep_bowl, slope_of_steep_bowl, 16.0),
    ],
    hints=[
        "Before the loop, note three things: the value of `w`, its loss, and its gradient.",
        "`start = w` is not a snapshot. `w.read_value()` is.",
        "Every try can begin from the snapshot: `w.assign(start - ...)`.",
    ],
    observe=rate_and_variable,
)
def careful_step(w, loss, gradient, rate):
    start, before, slope = w.read_value(), loss(w), gradient(w)
    while True:
        w.assign(start - rate * slope)
        if loss(w) < before:
            return rate
        rate /= 2


@careful_step.mistake(
    "After a failed try, no step works. Does each try start from a snapshot, with half the rate?"
)
def _(w, loss, gradient, rate):
    start, before, slope = w, loss(w), gradient(w)
    while True:
        w.assign(start - rate * slope)
        if loss(w) < before:
            return rate
        rate /= 2


@careful_step.mistake("You accepted a step that left the loss the same. It must be strictly lower.")
def _(w, loss, gradient, rate):
    while loss(w - rate * gradient(w)) > loss(w):
        rate /= 2
    w.assign_sub(rate * gradient(w))
    return rate


@careful_step.mistake("You halved the rate once at most. Go on until you beat the first loss.")
def _(w, loss, gradient, rate):
    if loss(w - rate * gradient(w)) >= loss(w):
        rate /= 2
    w.assign_sub(rate * gradient(w))
    return rate


@careful_step.mistake("The rate is right, but `w` has not moved. Assign the step that worked.")
def _(w, loss, gradient, rate):
    while loss(w - rate * gradient(w)) >= loss(w):
        rate /= 2
    return rate
