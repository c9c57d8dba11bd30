"""`optimize` from any thread, and from several at once."""

import gc
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import eggfold

pytestmark = pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")
RULE = "(rewrite (arith.muli t x (Int t 2)) (arith.addi t x x))"


def job(number):
    quotients = "".join(f"%k{k + 1} = arith.divf %k{k}, %k0 : f32\n" for k in range(20))  # these fold in Z3
    text = f"""func.func @f(%x: i32) -> (i32, f32) {{
        %two = arith.constant 2 : i32
        %y = arith.muli %x, %two : i32
        %k0 = arith.constant 1.{number}1 : f32
        {quotients}
        return %y, %k20 : i32, f32
    }}"""
    return eggfold.optimize(text, rules=[RULE] if number % 4 == 0 else []).text


def test_threads_give_what_one_thread_gives():
    settings, interval = (gc.isenabled(), sys.getrecursionlimit()), sys.getswitchinterval()
    expected = list(map(job, range(8)))
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(4) as pool:
            assert list(pool.map(job, range(8))) == expected
    finally:
        sys.setswitchinterval(interval)
    assert (gc.isenabled(), sys.getrecursionlimit()) == settings
    gc.collect()


def test_two_runs_overlap():
    meeting, waited = threading.Barrier(2, timeout=60), threading.local()

    def cost(op):
        if not vars(waited):
            waited.place = meeting.wait()
        return 1

    text = "func.func @f(%x: i32) -> i32 { %0 = arith.andi %x, %x : i32 return %0 : i32 }"
    with ThreadPoolExecutor(2) as pool:
        results = list(pool.map(lambda _: eggfold.optimize(text, cost=cost).text, range(2)))
    assert ["andi" in each for each in results] == [False, False]
