"""Ops that work element by element. `base.py` has what they share."""
