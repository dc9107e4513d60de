"""Ops on strings of bytes, and on the Unicode text in them."""
