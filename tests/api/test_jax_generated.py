"""Generated JAX programs come out no larger in memory, with no more work or communication, and no less accurate."""

import subprocess
import sys

from support import ROOT, SCALE


def test_generated_programs_pass_every_judge():
    """In a process of its own, since JAX fixes the number of devices when it starts."""
    done = subprocess.run([sys.executable, ROOT / "bench/fuzz_jax.py", str(8 * SCALE)], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
