"""Rules made with egglog's Python API, as text."""

from typing import Any

from eggfold.ir.errors import InputError


def as_text(rules: Any) -> str:
    import egglog  # slow, but whoever made these has imported it

    egraph = egglog.EGraph(save_egglog_string=True)
    try:
        egraph.run(rules) if isinstance(rules, egglog.Ruleset) else egraph.register(rules)
    except (TypeError, AttributeError, AssertionError) as error:
        raise InputError(f"error: {rules!r} is not a path, a text or one of egglog's rules") from error
    return "\n".join(line for line in egraph.as_egglog_string.splitlines() if not line.startswith("(run"))
