"""Ends a command whose worker was killed, and deletes its images. It runs as a script of its own.

Without it the command would keep its GPU, past any time limit, while another worker repeats it.
"""

import os
import shutil
import signal
import sys
import time
from contextlib import suppress

if __name__ == "__main__":
    group, scratch = int(sys.argv[1]), sys.argv[2]
    # The worker holds the other end, and writes nothing: this returns when the worker is gone.
    sys.stdin.buffer.read()
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(group, signal.SIGTERM)
        time.sleep(2)
        os.killpg(group, signal.SIGKILL)
    shutil.rmtree(scratch, ignore_errors=True)
