"""Edits that are no equalities."""
