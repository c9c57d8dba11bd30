"""Runs programs, with no code of the optimizer's."""
