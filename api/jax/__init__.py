"""`jax.jit`, with eggfold between JAX and XLA."""

from importlib.util import find_spec

if find_spec("jax") is None:
    raise ModuleNotFoundError("eggfold.jax needs JAX; install it with: pip install 'eggfold[jax]'", name="jax")

from eggfold.jax.decorator import jit

__all__ = ["jit"]
