"""Process 1 of a server's container. The secrets reach the server here, so that the runtime never learns them."""

from __future__ import annotations

import json
import os
import signal
import subprocess
from pathlib import Path
from typing import Sequence

SECRETS = Path("/run/inferfleet-secrets.json")


def main(command: Sequence[str]) -> int:
    """Process 1 gets no signal that it has no handler for, and must reap orphans. A loading vLLM does neither."""
    server = subprocess.Popen(command, env={**os.environ, **json.loads(SECRETS.read_bytes())})
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda received, _: os.kill(server.pid, received))
    while True:
        pid, status = os.wait()
        if pid == server.pid:
            return os.WEXITSTATUS(status) if os.WIFEXITED(status) else 128 + os.WTERMSIG(status)
