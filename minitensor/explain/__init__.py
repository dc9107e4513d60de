"""Explaining mistakes: the learner's line, warnings, NaN checks and missing gradients."""
