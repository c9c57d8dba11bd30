"""Seeded trials in worker processes, so that one that runs away or aborts is an outcome like any other."""

import resource
import signal
import sys
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from multiprocessing import get_context
from queue import SimpleQueue

SECONDS = 60  # of processor time, for one trial
MEMORY = 3 << 30


def limited(trial, seed):
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY, MEMORY))
    signal.setitimer(signal.ITIMER_PROF, SECONDS)
    return trial(seed)


def new_worker():
    return ProcessPoolExecutor(1, get_context("spawn"))


def run_trials(trial, seeds, jobs):
    """Each seed with what `trial` gives for it, which is an outcome and its details."""
    idle = SimpleQueue()
    for _ in range(jobs):
        idle.put(new_worker())

    def run(seed):
        worker = idle.get()
        try:
            return worker.submit(limited, trial, seed).result()
        except BrokenProcessPool:
            worker = new_worker()
            return "DIED", f"it aborted, or took more than {SECONDS} s or {MEMORY >> 30} GiB"
        finally:
            idle.put(worker)

    threads = ThreadPoolExecutor(jobs)
    try:
        for done, pair in enumerate(zip(seeds, threads.map(run, seeds), strict=True), 1):
            yield pair
            if done % max(len(seeds) // 20, 10) == 0:
                print(f"{done} of {len(seeds)}", file=sys.stderr, flush=True)
    finally:
        threads.shutdown(cancel_futures=True)
