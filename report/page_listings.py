"""Each function, and each other symbol, as it was printed before and after."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import groupby, islice, zip_longest
from typing import Literal, NamedTuple

from iree.compiler import ir

from eggfold.ir.io.text import STRING
from eggfold.ir.model import Program
from eggfold.optimizer import Result

LARGE_CONSTANT = 16  # elements; MLIR elides a larger one
MAX_COLUMNS, MAX_ROWS = 300, 400  # of a line, and of a listing
MAX_COMPARED = 2_000  # lines of a listing; comparing takes quadratic time
MAX_TOTAL_ROWS = 20_000
FOLDS_FROM, CONTEXT = 60, 3  # a longer listing shows only this many lines around each change

STARTS_OP = re.compile(r'[\w"%]')  # unlike a closing bracket, a block's label or an indented line
OP_NAME = re.compile(r'(?:%[^=]*= )?"?([\w.$]+)')
SYMBOL = re.compile(rf"^(?:[\w.$]+ )+@({STRING}|[\w.$-]+)|\bsym_name = ({STRING})")
LOCAL_NAME = re.compile(r"[%^][\w.$-]+")

Status = Literal["changed", "added", "removed", "unchanged"]
STATUSES: tuple[Status, ...] = ("changed", "added", "removed", "unchanged")


class Pair(NamedTuple):
    before: str
    after: str
    kind: Literal["same", "differs", "note"]


@dataclass(frozen=True, slots=True)
class Listing:
    title: str
    status: Status
    lines: tuple[int, int]  # before and after
    rows: list[Pair]  # none once the page is full


@dataclass(frozen=True, slots=True)
class Listings:
    listings: list[Listing]
    statuses: Counter[Status]


def listings_of(results: Sequence[Result]) -> Listings:
    texts: list[tuple[str, list[str], list[str]]] = []
    for number, result in enumerate(results, 1):
        program, prefix = result._program, f"part {number}: " if len(results) > 1 else ""
        before, after = printed(program.module, program), printed(result.module, program)
        texts += [(prefix + title, before.get(title, []), after.get(title, [])) for title in before | after]
    texts.sort(key=lambda text: STATUSES.index(status_of(*text[1:])))
    listings, room = [], MAX_TOTAL_ROWS
    for title, old, new in texts:
        rows = side_by_side(old, new) if room > 0 else []
        listings.append(Listing(title, status_of(old, new), (len(old), len(new)), rows))
        room -= len(rows)
    return Listings(listings, Counter(listing.status for listing in listings))


def status_of(before: list[str], after: list[str]) -> Status:
    return "unchanged" if before == after else "changed" if before and after else "added" if after else "removed"


def printed(module: ir.Module, program: Program) -> dict[str, list[str]]:
    """Printing an op numbers its whole module, so the module is printed once and cut up by indentation."""
    text = module.operation.get_asm(
        large_elements_limit=LARGE_CONSTANT, large_resource_limit=LARGE_CONSTANT, assume_verified=True
    )
    lines = program.spell(text).partition("\n{-#")[0].split("\n")  # resources follow the module
    first = next(index for index, line in enumerate(lines) if STARTS_OP.match(line))
    found: dict[str, list[str]] = defaultdict(list)
    for title, op in contents(lines[first:], ""):
        found[title] += op
    return {**found, "aliases": lines[:first]} if first else found


def contents(module: list[str], path: str) -> Iterator[tuple[str, list[str]]]:
    """An op with a body has its own title. Those of one line, such as globals, share that of their kind."""
    lines = [line[2:] for line in module if line.startswith("  ")]
    starts = [index for index, line in enumerate(lines) if STARTS_OP.match(line)]
    for start, end in zip(starts, [*starts[1:], len(lines)], strict=False):
        op = lines[start:end]
        name = match[1] if (match := OP_NAME.match(op[0])) else "ops"
        symbol = len(op) > 1 and (SYMBOL.search(op[0]) or SYMBOL.search(op[-1]))
        title = f"{name} @{symbol[1] or symbol[2]}" if symbol else name
        if name in ("module", "builtin.module"):
            yield from contents(op, f"{path}{title} / ")
        else:
            yield path + title, op


def side_by_side(before: list[str], after: list[str]) -> list[Pair]:
    longest = max(len(before), len(after))
    rows = aligned(before[:MAX_COMPARED], after[:MAX_COMPARED])
    if longest > FOLDS_FROM and status_of(before, after) == "changed":
        rows = folded(rows)
    shown = list(islice(rows, MAX_ROWS))
    return [*shown, Pair("the rest is left out", "", "note")] if longest > MAX_COMPARED or any(rows) else shown


def aligned(before: list[str], after: list[str]) -> Iterator[Pair]:
    matcher = SequenceMatcher(None, list(map(nameless, before)), list(map(nameless, after)))
    for _, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        for old, new in zip_longest(before[old_start:old_end], after[new_start:new_end], fillvalue=""):
            # The matcher passes over lines that are common, so its own verdict is not enough.
            yield Pair(clipped(old), clipped(new), "same" if nameless(old) == nameless(new) else "differs")


def folded(rows: Iterable[Pair]) -> Iterator[Pair]:
    for kind, group in groupby(rows, key=lambda row: row.kind):
        run = list(group)
        kept, what = (CONTEXT, "alike but for names") if kind == "same" else (FOLDS_FROM // 2, "that differ")
        if len(run) > 3 * kept:
            run[kept:-kept] = [Pair(f"{len(run) - 2 * kept:,} lines {what}", "", "note")]
        yield from run


def nameless(line: str) -> str:
    """One op less renames all the values that follow."""
    return LOCAL_NAME.sub("", line)


def clipped(line: str) -> str:
    return line if len(line) <= MAX_COLUMNS else f"{line[:MAX_COLUMNS]}…"
