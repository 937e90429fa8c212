"""Given to every probe as `isolated`: a trial that may crash or hang, in a process of its own."""

from __future__ import annotations

import os
import signal
from typing import Callable


def isolated(trial: Callable[[], str], seconds: int) -> str:
    """What went wrong, or nothing. Forking spares each trial the slow imports that they all share."""
    import tempfile  # Slow, and the probe that every survey runs has no use for it.

    with tempfile.TemporaryFile() as report:
        pid = os.fork()
        if pid == 0:
            signal.signal(signal.SIGALRM, signal.SIG_DFL)
            signal.alarm(seconds)
            try:
                report.write(b"!" + trial().encode(errors="replace"))
            except BaseException as error:  # noqa: BLE001 - whatever it is, it is the answer
                report.write(f"!{type(error).__name__}: {error}".encode(errors="replace"))
            finally:
                report.flush()
                os._exit(0)
        status = os.waitpid(pid, 0)[1]
        report.seek(0)
        text = report.read().decode()
    if not os.WIFSIGNALED(status):
        return text[1:] if text else f"it ends the interpreter with status {os.WEXITSTATUS(status)}"
    if os.WTERMSIG(status) == signal.SIGALRM:
        return f"it hangs for more than {seconds} s"
    return f"it crashes the interpreter with {signal.Signals(os.WTERMSIG(status)).name}"
