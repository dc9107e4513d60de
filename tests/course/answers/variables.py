"""Answers to the exercises of chapter 7."""

import minitensor as mt
from tests.course.answers.marks import right, wrong


@right("swap")
def swap_through_numpy_and_return_them(a, b):
    x, y = a.numpy(), b.numpy()
    a.assign(y)
    b.assign(x)
    return a, b


@wrong("swap", "rounds a small number away")
def swap_by_adding_which_loses_small_numbers(a, b):
    a.assign_add(b)
    b.assign(a - b)
    a.assign_sub(b)


@wrong("swap", "Neither Variable changed")
def swap_the_results(a, b):
    return b, a


@right("fade")
def fade_in_two_assignments(average, value, keep):
    average.assign(average * keep)
    return average.assign_add(value.numpy() * (1 - keep))


@wrong("fade", "did not change")
def fade_and_only_return_it(average, value, keep):
    return keep * average + (1 - keep) * value


@wrong("fade")
def fade_toward_the_mean(average, value, keep):
    average.assign(keep * average + (1 - keep) * mt.reduce_mean(value))


@right("absorb")
def absorb_row_by_row(mean, count, batch):
    for row in batch:
        count.assign_add(1)
        mean.assign_add((row - mean) / float(count))


@right("absorb")
def absorb_with_python_numbers(mean, count, batch):
    old, n = int(count), len(batch)
    mean.assign((old * mean.numpy() + batch.numpy().sum(axis=0)) / (old + n))
    count.assign(old + n)


@wrong("absorb")
def absorb_the_mean_of_means(mean, count, batch):
    latest = mt.reduce_mean(batch, axis=0)
    mean.assign(latest if count == 0 else (mean + latest) / 2)
    count.assign_add(len(batch))


@wrong("absorb", "counted twice")
def absorb_after_counting(mean, count, batch):
    count.assign_add(len(batch))
    n = float(count)
    mean.assign((mean * n + mt.reduce_sum(batch, 0)) / (n + len(batch)))


@right("descend")
def descend_in_a_comprehension(variables, gradients, rate):
    return [v.assign_add(-rate * g) for v, g in zip(variables, gradients, strict=True)]


@wrong("descend", "No Variable changed")
def descend_with_new_variables(variables, gradients, rate):
    for i in range(len(variables)):
        variables[i] = mt.Variable(variables[i] - rate * gradients[i])


@wrong("descend")
def descend_with_the_first_only(variables, gradients, rate):
    variables[0].assign_sub(rate * gradients[0])


@right("weights_gradient")
def weights_gradient_by_matmul(w, x, y):
    error = x @ w[:, None] - y[:, None]
    return (mt.transpose(x) @ error)[:, 0] * 2 / len(y)


@right("weights_gradient")
def weights_gradient_in_numpy(w, x, y):
    w, x, y = w.numpy(), x.numpy(), y.numpy()
    return mt.constant(2 * (x @ w - y) @ x / len(y))


@wrong("weights_gradient", "an error of its own")
def weights_gradient_for_each_input_alone(w, x, y):
    return mt.reduce_mean(2 * (x * w - y[:, None]) * x, axis=0)


@wrong("weights_gradient", "GradientTape")
def weights_gradient_by_a_tape(w, x, y):
    with mt.GradientTape() as tape:
        tape.watch(w)
        loss = mt.reduce_mean((mt.reduce_sum(x * w, axis=1) - y) ** 2)
    return tape.gradient(loss, w)


@right("careful_step")
def careful_step_by_adding_the_step_back(w, loss, gradient, rate):
    before, slope = loss(w), gradient(w)
    w.assign_sub(rate * slope)
    while not loss(w) < before:
        w.assign_add(rate * slope)
        rate /= 2
        w.assign_sub(rate * slope)
    return rate


@right("careful_step")
def careful_step_that_calls_itself(w, loss, gradient, rate):
    start, before = w.numpy(), float(loss(w))
    w.assign_sub(rate * gradient(w))
    if float(loss(w)) < before:
        return rate
    w.assign(start)
    return careful_step_that_calls_itself(w, loss, gradient, rate / 2)


@wrong("careful_step")
def careful_step_that_gives_up_after_five(w, loss, gradient, rate):
    for _ in range(5):
        if loss(w - rate * gradient(w)) >= loss(w):
            rate /= 2
    w.assign_sub(rate * gradient(w))
    return rate


@wrong("careful_step", "the first loss")
def careful_step_against_the_last_try(w, loss, gradient, rate):
    start, before = w.read_value(), loss(w)
    while True:
        w.assign(start - rate * gradient(start))
        if loss(w) < before:
            return rate
        before, rate = loss(w), rate / 2
