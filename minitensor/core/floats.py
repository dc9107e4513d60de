"""In a tensor framework, 1 / 0 is infinity and log(-1) is NaN, and neither is worth a warning."""

import contextvars

import numpy as np

quietly = np.errstate(all="ignore")  # a decorator

# NumPy keeps that setting in a context variable. To run a function in a context where it is set
# already, with `without_warnings().run(function)`, takes a tenth of the time of setting it.
without_warnings = contextvars.Context().run(quietly(contextvars.copy_context)).copy
