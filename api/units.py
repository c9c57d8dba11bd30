"""Figures as people read them."""


def scaled(number: float, units: list[str], first: float = 1) -> str:
    """A number in three digits, with the largest unit that leaves at least 1.
    Each unit is a thousand of the one before."""
    number /= first
    for unit in units:
        if float(f"{number:.3g}") < 1000 or unit == units[-1]:
            break
        number /= 1000
    return f"{number:.3g} {unit}" if number < 999.5 else f"{number:,.0f} {unit}"


def duration(seconds: float) -> str:
    return scaled(seconds, ["ns", "µs", "ms", "s"], 1e-9) if seconds else "0"


def work(flops: float) -> str:
    return scaled(flops, ["flop", "kflop", "Mflop", "Gflop", "Tflop", "Pflop"])


def size(bytes_: float) -> str:
    return scaled(bytes_, ["B", "kB", "MB", "GB", "TB", "PB"])


def cost_text(cost: float, unit: str | None) -> str:
    return duration(cost * 1e-9) if unit else f"{cost:.10g}"
