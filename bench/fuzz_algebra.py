"""Random JAX programs through the tensor algebra under random costs: python bench/fuzz_algebra.py COUNT [FIRST]

Their numbers are small and whole, so XLA must give exactly the same before and after.
"""

import sys
import time
from collections import Counter

from measure import ROOT
from trials import run_trials

sys.path.append(str(ROOT / "tests"))
SLOW = 30  # seconds of processor time


def trial(seed):
    from algebra_programs import difference

    start = time.process_time()
    if after := difference(seed):
        return "DIFFERENT", after
    return "slow" if time.process_time() - start > SLOW else "same", ""


if __name__ == "__main__":
    count, first = (*map(int, sys.argv[1:]), 0)[:2]
    outcomes = Counter()
    for seed, (outcome, detail) in run_trials(trial, range(first, first + count), 1):
        outcomes[outcome] += 1
        if outcome != "same":
            print(f"{outcome}: seed {seed}", *detail.strip().splitlines()[-1:], flush=True)
    print(*(f"{times} {outcome}" for outcome, times in outcomes.items()), sep=", ")
    sys.exit(any(outcome.isupper() for outcome in outcomes))
