"""From fused groups to source code, for numba and for CUDA."""
