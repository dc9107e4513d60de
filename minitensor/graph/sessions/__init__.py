"""TensorFlow 1's way to run a graph: Sessions, feeds, and Variables that live in them."""
