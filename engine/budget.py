"""How far one e-graph may grow, and for how long."""

import time
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Literal

Stop = Literal["saturated", "iteration limit", "node limit", "time limit"]
LEAST_ROOM = 30_000  # e-nodes
ROOM_PER_TERM = 8
NODES_PER_SECOND = 4000  # that are read back and extracted from, on a slow machine
ROWS_PER_NODE = 4  # with its type, its handle and its marks
BYTES_PER_ROW = 500
LEAST_MEMORY = 200 << 20


@dataclass(frozen=True, slots=True)
class Limits:
    iterations: int
    nodes: int
    deadline: float


class Budget:
    """The room for growth, linear in the input, that rules which may never saturate share. With more, extraction would
    run out of time and lose all their gains."""

    def __init__(self, limits: Limits, terms: int, constructors: Collection[str]) -> None:
        self.limits, self.constructors = limits, constructors
        readable = NODES_PER_SECOND * max(limits.deadline - time.monotonic(), 0)
        self.room = int(min(LEAST_ROOM + ROOM_PER_TERM * terms, terms + readable, limits.nodes))
        self.full = terms + self.room  # e-nodes
        self.nodes, self.requests, self.is_spent = terms, 0, False
        self.counted = terms  # e-nodes, when the room was last checked
        self.rows_left = ROWS_PER_NODE * self.room  # for the steps that a trial process tries

    @property
    def most_requests(self) -> int:
        return ROWS_PER_NODE * self.room

    def count(self, sizes: Mapping[str, int]) -> int:
        return sum(size for name, size in sizes.items() if name in self.constructors)

    def is_late(self) -> bool:
        return time.monotonic() > self.limits.deadline

    def reached(self) -> Stop | None:
        return "node limit" if self.nodes > self.limits.nodes else "time limit" if self.is_late() else None

    def affords_request(self) -> bool:
        """Counts one call of a Python function, as one node until the next real count. Returns whether the budget
        allows it."""
        self.nodes, self.requests = self.nodes + 1, self.requests + 1
        return self.nodes <= self.full and self.requests <= self.most_requests and not self.is_late()

    def has_room(self, sizes: Mapping[str, int], matches: int) -> bool:
        """Whether another iteration fits. After very many matches or steep growth, the next may be far too large."""
        nodes = self.count(sizes)
        predicted, self.counted = nodes * nodes / max(self.counted, 1), nodes
        self.is_spent = self.is_spent or nodes > self.full or matches > self.room or predicted > 2 * self.full
        return not self.is_spent

    def renew(self) -> None:
        """Grants fresh room, for the rules that grow only in proportion to what is already there."""
        self.room = max(self.room, 2 * self.nodes)
        self.full, self.requests, self.is_spent = self.nodes + self.room, 0, False

    def memory(self, rows: int) -> int:
        """The bytes that a step may need, from an e-graph of this many rows."""
        return LEAST_MEMORY + BYTES_PER_ROW * (rows + ROWS_PER_NODE * self.room)
