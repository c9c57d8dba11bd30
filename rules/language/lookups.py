"""Takes the tables on types out of a query's join.

egglog tries a query once for each of its tables that has new rows, and mostly by a scan of the others. A term's type is
known before any rule sees the term, so it is enough to look it up after each match.
"""

from collections.abc import Sequence

from eggfold.rules.language.syntax import Expr, Form, Text, form, is_op, subforms, variables

LOOKED_UP = ("type-of", "TypeNumber", "Static")


def looked_up(expr: Expr) -> Expr:
    if isinstance(expr, Form) and expr.head in LOOKED_UP:
        return form("unstable-app", form("unstable-fn", Text(expr.head)), looked_up(expr[1]))
    return expr


def with_lookups(query: Sequence[Expr]) -> list[Expr]:
    """The same query. egglog makes the calls in the order in which they are written, so the lookups come first."""
    types: list[tuple[str, Expr]] = []
    numbers: list[Expr] = []
    others: list[Expr] = []
    for fact in query:
        match fact:
            case ("=", str(name), ("type-of", str()) as call):
                types.append((name, call))
            case ("=", str(name), ("TypeNumber", _) as call):
                numbers.append(form("=", name, looked_up(call)))
            case ("Static", _):
                numbers.append(looked_up(fact))
            case _:
                others.append(fact)
    if not numbers:
        return list(query)
    # A type that is the only link to some table must stay in the join.
    in_terms = {field for each in subforms(*others) if is_op(each) or each.head[:1].isupper() for field in each[1:]}
    joined = set(variables(*(each for each in subforms(*others) if each.head not in ("=", "!=")))) - in_terms
    return [*(form("=", name, call if name in joined else looked_up(call)) for name, call in types), *numbers, *others]
