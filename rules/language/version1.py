"""Rule files of format 1 may use names that the built-in rules have since changed or dropped."""

from eggfold.rules.language.syntax import Form, parse, rebuilt, subforms

RENAMED = {"Held": "KeptGlobal", "Worse": "Refined", "Offers": "PassesGlobal", "Keeps": "StoresResult", "Ask": "Ask#1"}
# Nothing fills these, so a rule that reads one loads and never matches.
RETIRED = """
(relation Unmoved (Value Value))
(relation Ask#1 (i64 i64 i64 i64 i64 i64 i64 i64 i64))
(relation Jumps (i64))
(relation Shortens (i64))
(relation StoresResult (i64 i64))
(relation StoreMoves (i64 i64))
(constructor Symbol (i64 i64) Value)
(constructor Body (i64) Value)
"""

# What the built-in rules declared then. Any other name that a file declares is its own, even if ours now use it too.
DECLARED = """
Scalar Tensor Dim End integer float scalar sized width precision least element rank dim type-of length item inverse Int
Float Const constant rounded-down rounded-up magnitude fixed Op One Sel Gate Never Phi Argument Result Global Held
Delayed Same At Final Stored Runs Symbol Body Passes Tests Counts Yields Jumps Overwrites Unstored Initializes Offers
Keeps Waits Joins FirstJoined After Awaited Immediate Indexes Unmoved Sampled Literal Carries Ticks Gated Spare Triggers
Guards Grants Takes Selects Shortens Needless Presets NeedlessOperand Embeds LoadMoves StoreMoves GrantMoves TypeNumber
Rounded Number Ask Worse Fired
"""
OWN = "#own"  # after the name of a user's relation or function


def retired() -> dict[str, Form]:
    return {str(each[1]): each for each in parse(RETIRED, "")}


def as_of_today(commands: list[Form]) -> list[Form]:
    """A user's file, with the names that ours have now, and the declarations of retired ones that it reads."""
    declared = {each[1] for each in commands if each.head in ("relation", "function") and len(each) > 1}
    names = RENAMED | {name: name + OWN for name in declared - {*DECLARED.split()} if isinstance(name, str)}

    def renamed(each: Form) -> Form:
        return Form((names[each.head], *each[1:]), each.line) if each.head in names else each

    def updated(command: Form) -> Form:
        if command.head in ("relation", "function", "constructor") and len(command) > 1:
            return Form((command[0], names.get(str(command[1]), command[1]), *command[2:]), command.line)
        return Form([rebuilt(each, renamed) for each in command], command.line)

    commands = [*map(updated, commands)]
    used = {each.head for each in subforms(*commands)}
    return [*(each for name, each in retired().items() if name in used), *commands]
