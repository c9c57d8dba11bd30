"""Random JAX programs under the decorator, judged by memory, flops, sharding and accuracy, with fast math and without.

python bench/fuzz_jax.py [COUNT [FIRST]]
"""

import os
import sys
import time
import traceback
from collections import Counter, defaultdict
from pathlib import Path

import click
from trials import run_trials

sys.path.append(str(Path(__file__).parent.parent / "tests"))
os.environ |= {"JAX_PLATFORMS": "cpu", "JAX_NUM_CPU_DEVICES": "4", "OPENBLAS_NUM_THREADS": "1"}
CLEAR_EVERY = 50  # seeds, since JAX keeps what it traced and compiled


def judged(program):
    """The modes that changed it, and each fault as a judge, a mode and figures."""
    from jax_judges import verdicts

    try:
        found = verdicts(program)
    except Exception:
        return [], [("crash", "either mode", traceback.format_exc(-2))]
    return list(found), [(judge, mode, figures) for mode in found for judge, figures in found[mode].items()]


def described(program, faults):
    lines = [f"seed {program.seed}, {judge}, {mode}: {figures}" for judge, mode, figures in faults]
    return "\n".join([*lines, program.source(), ""])


def trial(seed):
    import jax
    from jax_programs import generate

    if seed % CLEAR_EVERY == 0:
        jax.clear_caches()
    start, program = time.process_time(), generate(seed)
    changed, faults = judged(program)
    return "judged", (changed, faults, described(program, faults), time.process_time() - start)


def shrunk(program, judge):
    """The smallest that is found which this judge still fails."""
    for smaller in program.smaller():
        if any(fault[0] == judge for fault in judged(smaller)[1]):
            return shrunk(smaller, judge)
    return program


@click.command(help=__doc__)
@click.argument("count", default=200)
@click.argument("first", default=0)
@click.option("--jobs", default=1, help="Worker processes.")
@click.option("--show", type=int, metavar="SEED", help="Print one program and its faults.")
@click.option("--shrink", type=int, metavar="SEED", help="The same, with as few statements as still fail.")
def main(count, first, jobs, show, shrink):
    if show is not None or shrink is not None:
        from jax_programs import generate

        program = generate(shrink if show is None else show)
        if (faults := judged(program)[1]) and show is None:
            faults = judged(program := shrunk(program, faults[0][0]))[1]
        print(described(program, faults))
        sys.exit(bool(faults))
    changes, failures, seconds = Counter(), defaultdict(list), 0
    for seed, (outcome, detail) in run_trials(trial, range(first, first + count), jobs):
        if outcome != "judged":
            detail = [], [("crash", "either mode", detail)], f"seed {seed}: {detail}\n", 0
        changed, faults, description, spent = detail
        changes.update(changed)
        seconds += spent
        for judge, mode, _ in faults:
            failures[f"{judge}, {mode}"].append(seed)
        if faults:
            print(description, flush=True)
    print(f"{count} programs, {seconds / max(count, 1):.2f} CPU seconds each; changed: {dict(changes)}")
    for kind, seeds in sorted(failures.items()):
        print(f"{kind}: {len(seeds)} failed, seeds", *seeds)
    sys.exit(bool(failures))


if __name__ == "__main__":
    main()
