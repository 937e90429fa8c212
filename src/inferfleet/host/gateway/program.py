"""The HAProxy on this host, and the unit that runs it for us."""

from __future__ import annotations

import inspect
import re
import shutil
import sys
from pathlib import Path

from ..base import systemd
from ..base.errors import FleetError
from ..base.files import write_atomic
from ..base.process import SYSTEM_PATH, output_of
from . import control as hook
from .control import Control
from .generations import CONFIG, CURRENT
from .live import UNIT

OLDEST = (2, 4)
UNITS = Path("/etc/systemd/system")
HOOK = "control.py"
SYSTEMCTL_SECONDS = 120

UNIT_TEXT = """\
# Managed by inferfleet, which overwrites any change.
[Unit]
Description=inferfleet gateway (HAProxy)
After=network-online.target
Wants=network-online.target
StartLimitIntervalSec=0

[Service]
Type=notify
ExecStart={haproxy} -Ws -f {config} -S {sockets}/master.sock,mode,600
ExecReload={hook} reload {folder} {sockets}
ExecStop={hook} save {folder} {sockets}
KillMode=mixed
SuccessExitStatus=143
Restart=always
RestartSec=1
RuntimeDirectory={sockets.name}
RuntimeDirectoryMode=0700
NoNewPrivileges=yes
ProtectSystem=strict
ProtectHome=read-only
ReadWritePaths={folder}

[Install]
WantedBy=multi-user.target
"""


def find(path: str = SYSTEM_PATH) -> str | None:
    """The haproxy program, or None if it is not installed. One that cannot do the job is refused."""
    haproxy = shutil.which("haproxy", path=path)
    if haproxy is None:
        return None
    build = output_of([haproxy, "-vv"])
    version = re.search(r"HA-?Proxy version (\d+)\.(\d+)", build)
    if not version or tuple(map(int, version.groups())) < OLDEST:
        problem = f"is {version.group() if version else 'of an unknown version'}"
    elif "+LUA" not in build.split():
        problem = "was built without Lua"
    else:
        return haproxy
    raise FleetError(
        f"{haproxy} {problem}. The gateway needs HAProxy {OLDEST[0]}.{OLDEST[1]} or later with Lua. "
        "Install such a build, or use a gateway host with a newer system."
    )


def install_unit(control: Control, haproxy: str, *, check: bool) -> bool:
    """Returns whether the unit had to change. A running HAProxy is not restarted, which would cut its streams."""
    text = UNIT_TEXT.format(
        haproxy=haproxy,
        config=control.folder / CURRENT / CONFIG,
        hook=f"{sys.executable} -I -S {control.folder / HOOK}",
        folder=control.folder,
        sockets=control.sockets,
    )
    wanted = {control.folder / HOOK: inspect.getsource(hook).encode(), UNITS / UNIT: text.encode()}
    stale = {path: data for path, data in wanted.items() if not path.exists() or path.read_bytes() != data}
    unit = systemd.show(UNIT)
    if not stale and unit.enabled and not unit.needs_reload:
        return False
    if not check:
        for path, data in stale.items():
            write_atomic(path, data)
        # This makes systemd read the unit again, too.
        systemd.systemctl("enable", UNIT, timeout=SYSTEMCTL_SECONDS)
    return True


def start() -> None:
    systemd.start(UNIT, timeout=SYSTEMCTL_SECONDS)
