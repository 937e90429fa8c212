"""What the system does behind our back."""

import time

import pytest

from inferfleet.host.base import needrestart, systemd


@pytest.mark.parametrize(
    ("host_wide", "loaded_after", "expected"), [("no", 5, True), ("yes", 5, False), ("yes", -5, True)]
)
def test_enabling_another_unit_does_not_make_ours_outdated(tmp_path, monkeypatch, host_wide, loaded_after, expected):
    (tmp_path / "unit").touch()
    answers = {
        "ours": f"NeedDaemonReload=yes\nFragmentPath={tmp_path}/unit\n",
        "init.scope": f"NeedDaemonReload={host_wide}\n",
        "--property=UnitsLoadTimestamp": f"@{int(time.time()) + loaded_after}\n",
    }
    monkeypatch.setattr(systemd, "systemctl", lambda *words: answers[words[-1]])
    assert systemd.show("ours").needs_reload == expected


def test_needrestart_is_told_to_leave_our_units_only_where_it_is_installed(tmp_path, monkeypatch):
    monkeypatch.setattr(needrestart, "FILE", tmp_path / "conf.d/inferfleet.conf")
    needrestart.exempt()
    assert (needrestart.findings(), list(tmp_path.iterdir())) == ([], [])
    needrestart.FILE.parent.mkdir()
    assert "may restart servers" in str(needrestart.findings()[0])
    needrestart.exempt()
    assert needrestart.findings() == []
    assert "$nrconf{override_rc}{qr(^inferfleet-)} = 0;" in needrestart.FILE.read_text()
