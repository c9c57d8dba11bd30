"""The rows that make up an e-graph, before egglog sees them. A term is known by its handle, an integer."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Sequence

Row = tuple[int, ...]
UNION = "union"
NOTHING = 0  # the handle that pads a generic op


class Terms:
    def __init__(self) -> None:
        self.rows: dict[str, list[Row]] = defaultdict(list)  # not yet loaded
        self.keys: list[tuple[str, Row] | None] = [None]  # by handle; a leaf has none
        self.handles: dict[tuple[str, Row], int] = {}
        self.numbers: dict[Hashable, int] = {}
        self.told: dict[Hashable, int] = {}  # what has had its facts loaded, and how many terms there were then

    def number(self, key: Hashable) -> int:
        return self.numbers.setdefault(key, len(self.numbers) + 1)

    def leaf(self) -> int:
        self.keys.append(None)
        return len(self.keys) - 1

    def node(self, constructor: str, *fields: int) -> int:
        key = (constructor, fields)
        handle = self.handles.get(key)
        if handle is None:
            handle = self.handles[key] = len(self.keys)
            self.keys.append(key)
            self.rows[constructor].append((handle, *fields))
        return handle

    def forget_since(self, mark: int) -> None:
        """Forgets the terms and facts made since `mark`, which the e-graph dropped, so that they are loaded again if
        needed."""
        for key in filter(None, self.keys[mark:]):
            del self.handles[key]
        self.told = {key: count for key, count in self.told.items() if count < mark}

    def is_new(self, key: Hashable) -> bool:
        """Whether the facts about `key` are yet to be stated: true the first time, and again after `forget_since`."""
        if key in self.told:
            return False
        self.told[key] = self.leaf()
        return True

    def withdraw(self, handles: Collection[int]) -> None:
        """Removes these terms from the rows that wait to be loaded, so that to the e-graph each is a leaf."""
        keys = [key for handle in handles if (key := self.keys[handle])]
        for key in keys:
            del self.handles[key]
        for table in {table for table, _ in keys}:
            if kept := [row for row in self.rows.pop(table) if row[0] not in handles]:
                self.rows[table] = kept

    def fact(self, table: str, *fields: int) -> None:
        self.rows[table].append(fields)

    def generic(self, form: Hashable, operands: Sequence[int]) -> int:
        """A term for an op that no rule names.
        All share the table `Op`, as egglog rescans each small table in every wave."""
        first, second, *rest = *operands, *[NOTHING] * (2 - len(operands))
        handle = self.node("Op", self.number((form, len(operands))), first, second)
        for operand in rest:
            handle = self.node("Op", 0, handle, operand)
        return handle

    def column(self, entries: Sequence[int], start: int = 0) -> int:
        if len(entries) == 1:
            return entries[0]
        half = len(entries) // 2
        left, right = self.column(entries[:half], start), self.column(entries[half:], start + half)
        return self.node("Sel", start + half, left, right)
