"""Branches and loops in a graph."""
