"""Ops that pick elements by their positions, or put them there."""
