"""Ops that rearrange elements: reshaping, joining, repeating and padding."""
