"""`jax.jit`, with eggfold between JAX and XLA."""

from importlib.util import find_spec

if find_spec("jax") is None:
    raise ModuleNotFoundError("eggfold.jax needs JAX; install it with: pip install 'eggfold[jax]'", name="jax")

from eggfold.jax.versions import entry_points

jit, enable, disable = entry_points()

__all__ = ["disable", "enable", "jit"]
