"""The two ways in which eggfold stops early."""


class InputError(Exception):
    """Something that the user supplied is wrong. The message names the cause and the place."""


class InternalError(Exception):
    """eggfold caught a fault of its own."""
