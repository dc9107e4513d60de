"""Random tensors, and the streams that they are drawn from."""
