"""Small real installs, venvs and libraries."""

import os
import pwd
import subprocess
import sys
import sysconfig
import textwrap
import venv

import pytest

from inferfleet.host.sandbox.scope import Service

NOBODY = pwd.getpwnam("nobody").pw_uid
SYSTEM_PYTHON = "/usr/bin/python3"
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can give files away and change user")


def write(top, files):
    for name, text in files.items():
        (top / name).parent.mkdir(parents=True, exist_ok=True)
        (top / name).write_text(textwrap.dedent(text), encoding="utf-8")
    return top


def package(site, name="vllm", files=None):
    return write(site / name, {"__init__.py": "", **(files or {})})


def distribution(site, name, version, holds="vllm"):
    record = f"{holds}/__init__.py,," if holds else ""
    files = {"METADATA": f"Name: {name}\nVersion: {version}\n", "RECORD": record}
    return write(site / f"{name}-{version}.dist-info", files)


def make_venv(prefix):
    """Returns the interpreter and its site directory."""
    venv.create(prefix, symlinks=True)
    return str(prefix / "bin/python"), next(prefix.glob("lib/python*/site-packages"))


def service(*sites, python=sys.executable, cwd="/", user=None, **env):
    return Service(python, {"PATH": "/usr/bin:/bin", "PYTHONPATH": ":".join(map(str, sites)), **env}, str(cwd), user)


def contents(top):
    return {path: (path.lstat().st_mode, path.is_file() and path.read_bytes()) for path in top.rglob("*")}


def give(top, uid=NOBODY):
    for path in (top, *top.rglob("*")):
        os.lchown(path, uid, -1)


def compile_library(path, source, *flags):
    path.parent.mkdir(parents=True, exist_ok=True)
    argv = ["gcc", "-shared", "-fPIC", "-I", sysconfig.get_path("include"), "-o", path, "-xc", "-", "-xnone", *flags]
    subprocess.run(argv, input=source.encode(), check=True)
    return path
