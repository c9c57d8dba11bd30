"""A user's relations and functions get a suffix that no name of ours has, so that the two never clash."""

from collections.abc import Container

from eggfold.rules.language.syntax import Form, rebuilt, subforms

OWN = "#own"
TABLES = ("relation", "function")
FACTS = ("smin", "smax", "umin", "umax", "zeros", "ones")
# The tables of ours that the manual names. egglog's Python API declares each one that a rule reads.
DOCUMENTED = (
    *("type-of", "width", "precision", "least", "element", "rank", "dim", "length", "item", "inverse"),
    *("integer", "float", "scalar", "sized", "constant"),
    *FACTS,
)


def owned(each: Form, names: Container[str]) -> Form:
    return Form((each.head + OWN, *each[1:]), each.line) if each.head in names else each


def with_own_names(commands: list[Form]) -> list[Form]:
    """Adds the suffix to each name that a file declares, except a documented one of ours that the file only reads."""
    relations, functions = (declared_as(kind, commands) for kind in TABLES)
    actions = [each for rule in commands if rule.head == "rule" for part in rule[2:3] for each in subforms(part)]
    filled = {each.head for each in actions if each.head in relations}
    targets = (target for each in actions if each.head == "set" for target in each[1:2])
    filled |= {target.head for target in targets if isinstance(target, Form)}
    names = (relations | functions) - ({*DOCUMENTED} - filled)

    def renamed(command: Form) -> Form:
        if command.head in TABLES and len(command) > 1 and command[1] in names:
            return Form((command[0], f"{command[1]}{OWN}", *command[2:]), command.line)
        return Form([rebuilt(item, lambda each: owned(each, names)) for item in command], command.line)

    return list(map(renamed, commands))


def declared_as(kind: str, commands: list[Form]) -> set[str]:
    return {each[1] for each in commands if each.head == kind and len(each) > 1 and isinstance(each[1], str)}
