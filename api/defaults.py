"""The limits of a run, unless it is told others. They stand apart so that `--help` can show them without pydantic."""

MAX_ITERATIONS = 10_000
MAX_NODES = 5_000_000
MAX_SECONDS = 300
TIME_LIMIT = 10
MAX_BEST = 1000
