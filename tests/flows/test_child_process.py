import subprocess
import sys

import psutil
import pytest
from watching import eventually

from sumsift.flows.services import child_process

PARENT = """
import subprocess, sys, time
print(subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"]).pid, flush=True)
time.sleep(600)
"""


@pytest.mark.parametrize("system", ["pass", "del os.killpg"], ids=["posix", "windows"])
def test_what_a_child_started_ends_with_it(system):
    guard = f"runpy.run_path({child_process.__file__!r}, run_name='__main__')"
    program = f"import os, psutil, runpy; {system}; {guard}"
    line, pipe = [sys.executable, "-c", program, sys.executable, "-c", PARENT], subprocess.PIPE
    with subprocess.Popen(line, stdin=pipe, stdout=pipe, stderr=pipe, start_new_session=True) as it:
        grandchild = psutil.Process(int(it.stdout.readline()))
        assert it.communicate(timeout=120) == (b"", b"")  # the pipes close when all have ended
    eventually(lambda: not grandchild.is_running() or grandchild.status() == psutil.STATUS_ZOMBIE)
