"""Hypothesis as a search, leaving nothing behind."""

import random
import tempfile
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

import hypothesis
from hypothesis import configuration
from hypothesis.errors import NoSuchExample
from hypothesis.strategies import SearchStrategy

Drawn = TypeVar("Drawn")


def smallest(
    drawn: SearchStrategy[Drawn], fails: Callable[[Drawn], bool], rng: random.Random, examples: int
) -> Drawn | None:
    settings = hypothesis.settings(
        hypothesis.settings.get_profile("default"),  # whatever profile the caller's own tests use
        max_examples=examples,
        database=None,
        deadline=None,
        phases=(hypothesis.Phase.generate, hypothesis.Phase.shrink),
        verbosity=hypothesis.Verbosity.quiet,
    )
    home = configuration.storage_directory(intent_to_write=False).path
    # Even with no database, Hypothesis caches files under the working directory.
    with tempfile.TemporaryDirectory() as scratch, suppress(NoSuchExample):
        configuration.set_hypothesis_home_dir(scratch)
        try:
            return hypothesis.find(drawn, fails, settings=settings, random=rng)
        finally:
            configuration.set_hypothesis_home_dir(home)
    return None
