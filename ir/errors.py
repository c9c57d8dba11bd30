"""The two ways in which eggfold stops early."""

from collections.abc import Iterable


class InputError(Exception):
    """Something that the user supplied is wrong. The message names the cause and the place."""


class InternalError(Exception):
    """eggfold caught a fault of its own."""


def suggestion(name: str, known: Iterable[str]) -> str:
    from difflib import get_close_matches

    nearest = get_close_matches(name, sorted(known), n=1)
    return f"; did you mean '{nearest[0]}'?" if nearest else ""
