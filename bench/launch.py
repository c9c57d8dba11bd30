"""Run a command, and print its seconds and peak megabytes.

A process inherits its parent's peak, so the parent must be this small one.
"""

import os
import subprocess
import sys
import time

start = time.perf_counter()
process = subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL)
_, status, resources = os.wait4(process.pid, 0)
print(time.perf_counter() - start, resources.ru_maxrss / 1024)
sys.exit(bool(status))
