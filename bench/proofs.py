"""How often `check` proves eggfold's own results, and how often it finds a fault that is planted in one.

The programs are generated scalar ones without loops or recursion. A fault is one edit of the result: another op, flag,
predicate, constant or operand, or a lost effect. One that `check` does not find is missed if `--prove` or 400 more
sequences of calls show it. Those that are proved harmless, and those that nothing shows, are listed apart.
"""

import random
import re
from collections import Counter
from contextlib import suppress

import click
from fuzz import read
from trials import run_trials

import eggfold
from eggfold.ir.errors import InputError
from eggfold.verify.check.equivalence import EXAMPLES, check, quick_check
from eggfold.verify.generate.programs import generate

DIALECTS = ("arith", "func", "util", "llvm")
MORE_SEQUENCES = 400
LOOP = re.compile(r"scf\.(for|while)|@recurse")
ALIKE = [
    "addi subi muli andi ori xori",
    "divsi divui remsi remui floordivsi ceildivsi",
    "shli shrsi shrui",
    "minsi maxsi minui maxui",
    "addf subf mulf divf minimumf maximumf",
    "extsi extui",
    "sitofp uitofp",
    "index_cast index_castui",
    "eq ne slt sle sgt sge ult ule ugt uge",
    "oeq one olt ole ogt oge",
    "add sub mul and or xor",
    "sdiv udiv srem urem",
    "shl ashr lshr",
    "fadd fsub fmul fdiv",
    "sext zext",
]
SWAPS = {word: [other for other in group.split() if other != word] for group in ALIKE for word in group.split()}
EDITS = {
    r'(?<=[. "])(' + "|".join(SWAPS) + r')(?=[ ,"])': lambda found, rng: rng.choice(SWAPS[found[0]]),
    r"(?<=[ (])-?\d+(?= : i)": lambda found, rng: str(int(found[0]) + rng.choice((1, -1))),
    r"(%\w+), (%\w+)": lambda found, rng: rng.choice((f"{found[2]}, {found[1]}", f"{found[1]}, {found[1]}")),
    r"\.(add|sub|mul|shl)i? %\w+, %\w+(?= :)": lambda found, rng: f"{found[0]} overflow<{rng.choice(('nsw', 'nuw'))}>",
    r"(?m)^ +\S*(store|call) .*\n": lambda found, rng: "",
}


def has_loop(text):
    jumps = (found for found in re.finditer(r"(\^\w+)(\([^\n]*\))?:\n", text))
    return LOOP.search(text) or any(found[1] + "(" in text[found.end() :].partition("\n}")[0] for found in jumps)


def optimized(seed):
    rng, dialects = random.Random(seed), DIALECTS[seed % len(DIALECTS)]
    while has_loop(text := generate(rng, dialects, without=("loop", "recursion"))):
        pass
    return text, eggfold.optimize(text).text


def own_result(seed):
    verdict = check(*map(read, optimized(seed)))
    return verdict.reach or verdict.outcome, verdict.message.splitlines()[-1]


def with_fault(text, rng):
    places = [(found, edit) for pattern, edit in EDITS.items() for found in re.finditer(pattern, text)]
    for found, edit in rng.sample(places, len(places)):
        try:
            return read(text[: found.start()] + edit(found, rng) + text[found.end() :])
        except InputError:
            continue
    return None


def planted(seed):
    text, result = optimized(seed)
    if not (after := with_fault(result, random.Random(seed))):
        return "no place for a fault", ""
    if quick_check(before := read(text), after, random.Random(0), EXAMPLES).outcome == "different":
        return "found by tests", ""  # these are the calls that `check` tries, less the time to shrink them
    verdict = check(before, after)
    if verdict.outcome == "different":
        return "found by Z3" if verdict.message.endswith("Z3") else "found by tests", ""
    if quick_check(before, after, random.Random(seed + 1), MORE_SEQUENCES).outcome == "different":
        return "FALSELY PROVED" if verdict.reach == "proved" else "missed", verdict.message
    if verdict.reach != "proved":
        verdict = check(before, after, prove=True)
    kinds = {"different": "missed", "same": "harmless"}
    return kinds.get(verdict.outcome, "not known to change behaviour"), verdict.message.splitlines()[-1]


@click.command(help=__doc__)
@click.argument("kind", type=click.Choice(("results", "faults")))
@click.argument("count", type=int, default=500)
@click.option("--first", default=0, help="The first seed.")
@click.option("--jobs", default=1)
def main(kind, count, first, jobs):
    outcomes, trial = Counter(), own_result if kind == "results" else planted
    counted = None if kind == "results" else ("found by Z3", "found by tests", "missed", "FALSELY PROVED")
    with suppress(KeyboardInterrupt):  # what has been counted is still worth printing
        while (done := sum(n for (outcome, _), n in outcomes.items() if not counted or outcome in counted)) < count:
            seeds = range(first, first := first + count - done)
            for seed, (outcome, detail) in run_trials(trial, seeds, jobs):
                outcomes[outcome, DIALECTS[seed % len(DIALECTS)]] += 1
                if outcome not in ("proved", "harmless") and detail:
                    print(f"seed {seed}: {outcome}: {detail}", flush=True)
    for outcome in sorted({outcome for outcome, _ in outcomes}):
        parts = {each: outcomes[outcome, each] for each in DIALECTS}
        print(f"{sum(parts.values()):5} {outcome}: {', '.join(f'{n} {each}' for each, n in parts.items())}")


if __name__ == "__main__":
    main()
