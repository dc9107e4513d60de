"""Ragged tensors, and their versions of the dense ops."""
