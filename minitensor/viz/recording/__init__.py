"""Running the learner's code, and noting what a picture needs to know of it."""
