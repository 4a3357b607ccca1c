import platform
import subprocess
import sys

import pytest

# Freeing the first block raises glibc's thresholds, after which each thread's heap would keep its blocks.
SCRIPT = """
import pathlib, threading
from websum.runtime.tuning import tune_for_threads

def resident_mb():
    return int(pathlib.Path("/proc/self/statm").read_text().split()[1]) // 256

def work():
    size = 20 << 20
    block = b"x" * size
    together.wait()

tune_for_threads()
size = 30 << 20
len(b"x" * size)
before, together = resident_mb(), threading.Barrier(4)
threads = [threading.Thread(target=work) for _ in range(4)]
for step in (threading.Thread.start, threading.Thread.join):
    list(map(step, threads))
print(resident_mb() - before)
"""


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="It is about glibc's allocator.")
def test_what_threads_free_goes_back_to_the_system():
    def kept_mb(script):
        return int(subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout)

    assert kept_mb(SCRIPT) < 10 < kept_mb(SCRIPT.replace("tune_for_threads()", ""))
