"""JAX's calls of LAPACK, as terms."""
