"""`mt.function`: from a Python function to a graph for each signature."""
