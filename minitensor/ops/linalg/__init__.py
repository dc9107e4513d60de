"""Linear algebra: products of matrices, their parts, and equations."""
