"""Keeps ops out of the e-graph. To the rules each is then a leaf, and the extractor leaves it as it is written."""

from collections.abc import Collection

from eggfold.engine.encode.encoding import Encoding
from eggfold.ir.model import Op


def hide(encoding: Encoding, ops: Collection[Op]) -> None:
    """Hides these ops, except for those that share a term with an op that is not hidden."""
    terms, named = encoding.terms, encoding.named if ops else ()
    shown = {encoding.term_of(op) for op in named if op not in ops}
    types = {encoding.term_of(op): op.results[0].type for op in named if op in ops}
    hidden = {handle: types[handle] for handle in sorted(types.keys() - shown) if terms.keys[handle] in terms.handles}
    terms.withdraw(hidden.keys())
    for handle, type_ in hidden.items():
        terms.fact("type-of", handle, encoding.constants.type(type_))
