"""Judges that need no clock. Each takes two programs that XLA compiled, and says how the second is worse, if it is."""

import math
import re
import warnings
from collections import Counter
from functools import cache, partial

import jax
import jax.numpy as jnp
import numpy as np
from jax._src.lib import xla_client
from jax_programs import DATA, SMALL

import eggfold.jax

MODES = {"exact": eggfold.jax.jit, "fast math": partial(eggfold.jax.jit, fast_math=True)}
SPARE_BYTES = 32 * 2**20
ERROR_GROWTH, ULPS = 8, 4
DRAWS, DRAWS_TO_CONFIRM = 2, 15
COLLECTIVE = r"= (.*?) (all-gather|all-reduce|all-to-all|collective-permute|reduce-scatter)(?:-start)?\("
NEVER_RUN = {"xla_backend_optimization_level": 0, "xla_llvm_disable_expensive_passes": True}  # LLVM's part alone


def peak_bytes(compiled):
    sizes = compiled.memory_analysis()
    held = sizes.argument_size_in_bytes + sizes.output_size_in_bytes + sizes.temp_size_in_bytes
    return held - sizes.alias_size_in_bytes


def judge_memory(old, new):
    before, after = peak_bytes(old), peak_bytes(new)
    if after > max(2 * before, before + SPARE_BYTES):
        return f"peak of {before / 2**20:,.1f} -> {after / 2**20:,.1f} MB"


def computations(compiled):
    """The text of each computation of the HLO module by name, and the name of the entry."""
    text = re.sub(r" ?stack_frame_id=\d+", "", compiled.as_text())  # they point into a table that is left out
    found = re.findall(r"^(ENTRY )?(%(\S+) .*?^})", text, re.MULTILINE | re.DOTALL)
    return {name: text for _, text, name in found}, next(name for is_entry, _, name in found if is_entry)


def runs(texts, name, times=1):
    """This computation and each that it calls or loops over, with how often it runs and how often its caller does."""
    for line in texts[name].splitlines():
        if callee := re.search(r" while\(.* body=%([\w.-]+)| call\(.* to_apply=%([\w.-]+)", line):
            known = re.search(r'"known_trip_count":\{"n":"(\d+)"', line)
            if callee[1] and not known:
                raise ValueError(f"XLA does not know how often {callee[1]} runs")
            inner, often = callee[1] or callee[2], times * (int(known[1]) if callee[1] else 1)
            yield inner, often, times
            yield from runs(texts, inner, often)


def flops(compiled):
    """XLA counts a loop's body once. Here it counts each body alone too, and that is added for every further trip."""
    texts, entry = computations(compiled)
    total = compiled.cost_analysis().get("flops", 0)
    for name, times, times_around in runs(texts, entry):
        if times != times_around:
            parts = (f"{'ENTRY ' * (each == name)}{text}" for each, text in texts.items())
            body = xla_client.hlo.hlo_module_from_text("\n".join(["HloModule body", *parts]))
            count = xla_client._xla.hlo_module_cost_analysis(jax.devices()[0].client, body)
            total += (times - times_around) * count.get("flops", 0)
    return total


def judge_flops(old, new):
    before, after = flops(old), flops(new)
    if after > 2 * before:
        return f"{before:,.0f} -> {after:,.0f} flops"


def communication(compiled):
    """How often each kind of collective runs, and how many elements they deliver."""
    (texts, entry), counts = computations(compiled), Counter()
    for name, times, _ in [(entry, 1, 1), *runs(texts, entry)]:
        for types, kind in re.findall(COLLECTIVE, texts[name]):
            shapes = [map(int, re.findall(r"\d+", each)) for each in re.findall(r"\[(.*?)\]", types)]
            counts.update({kind: times, "elements": times * sum(map(math.prod, shapes))})
    return counts


def judge_sharding(old, new):
    before, after = communication(old), communication(new)
    if after - before:
        return f"collectives {dict(before)} -> {dict(after)}"
    leaves = map(jax.tree.leaves, (old.output_shardings, new.output_shardings, old.out_info))
    for was, now, result in zip(*leaves, strict=True):
        if not was.is_equivalent_to(now, result.ndim):
            return f"a result's sharding {was.spec} -> {now.spec}"


def errors(program, old, new, data, number):
    """For each result: the error before, the error after, and one unit in the last place, all as norms.

    There are none where the program as written comes near overflow on this draw.
    """
    arguments, limits = program.draw(data, number), jnp.finfo(program.real)
    before, after = ([np.asarray(each, float) for each in compiled(*arguments)] for compiled in (old, new))
    exact, largest = program.reference(arguments)
    if not (largest < float(limits.max) / 4 and all(np.isfinite(each).all() for each in before)):
        return []
    ulps = [float(limits.eps) * np.maximum(np.abs(each), float(limits.tiny)) for each in exact]
    triples = zip(before, after, exact, ulps, strict=True)
    return [[np.linalg.norm(each) for each in (was - right, now - right, ulp)] for was, now, right, ulp in triples]


def is_worse(before, after, ulp):
    return not after <= max(ERROR_GROWTH * before, ULPS * ulp)


def judge_accuracy(program, old, new):
    """One draw can favour the input by luck, so a larger error counts only if the medians of many draws show it."""
    for data in DATA:
        if program.real == "int32":
            arguments = program.draw(data, 0)
            if not all(map(np.array_equal, old(*arguments), new(*arguments))):
                return f"other integers on {data} data"
            continue
        draw = cache(partial(errors, program, old, new, data))
        if not any(is_worse(*each) for number in range(DRAWS) for each in draw(number)):
            continue
        found = np.array([each for each in map(draw, range(DRAWS_TO_CONFIRM)) if each])
        if not np.isfinite(found).all():
            return f"finite -> not finite on {data} data"
        for before, after, ulp in np.median(found, axis=0):
            if is_worse(before, after, ulp):
                return f"error of {before / ulp:.3g} -> {after / ulp:.3g} ulps on {data} data"


def essence(lowered):
    """The signature and the functions' bodies, without the call that the decorator adds even if it changes nothing."""
    text = re.sub(r"@[\w.]+\(", "@(", lowered.as_text())
    functions = re.findall(r"^  func.func (.*?)\n(.*?)^  }", text, re.MULTILINE | re.DOTALL)
    bodies = [body for _, body in functions if not re.fullmatch(r".* = call @.*\n +return .*\n", body)]
    return functions[0][0], *sorted(bodies)


def verdicts(program, modes=MODES):
    """For each mode that changes the program, what each judge that fails has to say."""
    function, types = program.function(), program.types()
    options = {} if program.scale == SMALL else NEVER_RUN
    plain = jax.jit(function).lower(*types)
    compile_plain = cache(lambda: plain.compile(options))
    judges = {"memory": judge_memory, "flops": judge_flops, "sharding": judge_sharding}
    judges |= {"accuracy": partial(judge_accuracy, program)} if program.scale == SMALL else {}
    by_text, found = {essence(plain): None}, {}
    for mode, jit in modes.items():
        with warnings.catch_warnings():
            warnings.filterwarnings("error", ".*runs as under jax.jit")  # giving up would pass every judge
            lowered = jit(function).lower(*types)
        if (text := essence(lowered)) not in by_text:
            pair = compile_plain(), lowered.compile(options)
            by_text[text] = {name: fault for name, judge in judges.items() if (fault := judge(*pair))}
        if by_text[text] is not None:
            found[mode] = by_text[text]
    return found
