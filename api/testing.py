"""Property-based tests for any MLIR pass: random programs, an assertion that two modules behave alike, and proofs."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path

import hypothesis

from eggfold.ir.io.reading import parse_program
from eggfold.ir.tables import load_tables
from eggfold.rules.language.vocabulary import Vocabulary
from eggfold.setup import rule_files
from eggfold.verify.check.equivalence import EXAMPLES, check
from eggfold.verify.generate.programs import programs
from eggfold.verify.prove.verdict import RuleVerdict

__all__ = ["Inconclusive", "assert_equivalent", "check_rules", "programs"]


class Inconclusive(Exception):
    """The check could not tell whether the modules behave alike. The message says why."""


def assert_equivalent(
    before: object,
    after: object,
    *,
    examples: int = EXAMPLES,
    seed: int = 0,
    fast_math: bool = False,
    prove: bool = False,
    allow_unregistered: bool = False,
    foreign: bool = False,
    dialects: Iterable[str | os.PathLike[str]] = (),
) -> None:
    """Raise `AssertionError` if some calls tell `after` from `before`, and `Inconclusive` if the check cannot tell.

    Each module is MLIR text, or a parsed module of any package. `dialects` names dialect tables. With `fast_math`,
    inputs are finite and floats may differ by rounding. With `prove`, anything short of a proof for all inputs is
    inconclusive. Inside a Hypothesis test, a `before` that never finishes a call is discarded as an example.
    """
    __tracebackhide__ = True
    tables = load_tables(paths := list(map(Path, dialects)))
    allow_unregistered |= bool(paths)
    old, new = (
        parse_program(str(module), name, allow_unregistered=allow_unregistered, foreign=foreign, tables=tables)
        for name, module in (("before", before), ("after", after))
    )
    verdict = check(old, new, examples=examples, seed=seed, fast_math=fast_math, prove=prove)
    if verdict.outcome == "different":
        raise AssertionError(verdict.message)
    if verdict.vacuous and hypothesis.currently_in_test_context():
        hypothesis.reject()
    if verdict.outcome == "unknown":
        raise Inconclusive(verdict.message)


def check_rules(
    *rules: object, functions: Iterable[Callable[..., object]] = (), dialects: Iterable[str | os.PathLike[str]] = ()
) -> dict[str, RuleVerdict]:
    """What `eggfold check-rules` says of each rule, by its name: a verdict with a `kind` and a `detail`.

    The arguments are those of `optimize`; rules come one by one or in a list. A name that an earlier file has taken
    gets its own file's before it.
    """
    from eggfold.verify.prove.verdicts import judge_rule, valid_rules  # Z3 takes a while to import

    vocabulary, verdicts = Vocabulary(load_tables(map(Path, dialects)), {}, functions), dict[str, RuleVerdict]()
    sources = [each for given in rules for each in (given if isinstance(given, list | tuple) else [given])]
    for rule in valid_rules(list(rule_files(sources)), vocabulary):
        verdicts[rule.full_name if rule.name in verdicts else rule.name] = judge_rule(rule, vocabulary)
    return verdicts
