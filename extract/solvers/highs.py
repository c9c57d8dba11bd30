"""The program that `solver` starts: it takes models from a socket on standard input, and answers there."""

import os
from multiprocessing.connection import Connection
from queue import SimpleQueue
from threading import Thread
from typing import Any

import highspy
import numpy as np

from eggfold.extract.solvers.solver import Model, Progress

OPTIONS = {
    "output_flag": False,
    "threads": 1,
    "mip_rel_gap": 0.0,  # by default, HiGHS calls a gap of 0.01% optimal
    "mip_heuristic_run_feasibility_jump": False,  # it looks for a first solution, and we bring one
}


def serve(connection: Connection) -> None:
    requests: SimpleQueue[tuple[Model, list[int], float]] = SimpleQueue()

    def listen() -> None:
        try:
            while True:
                requests.put(connection.recv())
        finally:  # The parent is gone: stop, even in the middle of a model.
            os._exit(0)

    Thread(target=listen, daemon=True).start()
    while True:
        _solve(connection, *requests.get())


def _solve(connection: Connection, model: Model, start: list[int], seconds: float) -> None:
    highs = highspy.Highs()
    for name, value in (OPTIONS | {"time_limit": max(seconds, 0.0)}).items():
        highs.setOptionValue(name, value)
    size, rows = len(model.costs), len(model.row_lower)
    columns = np.arange(size, dtype=np.int32)
    lower, upper, is_whole = np.isin(columns, model.ones).astype(float), np.ones(size), np.ones(size, np.uint8)
    for column, bounds in model.ranges.items():
        lower[column], upper[column], is_whole[column] = bounds
    highs.addVars(size, lower, upper)
    highs.changeColsCost(size, columns, model.costs)
    highs.changeColsIntegrality(size, columns, is_whole)
    entries = len(model.factors), model.row_starts, model.columns, model.factors
    highs.addRows(rows, model.row_lower, model.row_upper, *entries)
    given = np.delete(columns, list(model.ranges))  # HiGHS works out the others
    highs.setSolution(len(given), given, np.isin(given, start).astype(float))
    bound = -np.inf

    def report_bound(event: Any) -> None:
        nonlocal bound
        if event.data_out.mip_dual_bound > bound:
            bound = event.data_out.mip_dual_bound
            connection.send(Progress(None, bound))

    highs.cbMipInterrupt += report_bound
    highs.cbMipImprovingSolution += lambda event: connection.send(Progress(_ones(event.data_out.mip_solution), bound))
    highs.run()
    if highs.getModelStatus() == highspy.HighsModelStatus.kOptimal:
        ones = _ones(highs.getSolution().col_value)
        connection.send(Progress(ones, highs.getInfo().mip_dual_bound, finished=True, optimal=True))
    else:
        connection.send(Progress(None, bound, finished=True))


def _ones(values: Any) -> list[int]:
    return [int(column) for column in np.flatnonzero(np.asarray(values) > 0.5)]


if __name__ == "__main__":
    serve(Connection(0))
