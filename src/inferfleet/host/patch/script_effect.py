"""Running an unmodified patch script against one install, and reading back its effect."""

from __future__ import annotations

import codecs
import dataclasses
import errno
import os
import re
import shlex
import shutil
import stat
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Iterable, Mapping, Sequence

from ..base import trust
from ..base.errors import FleetError
from ..base.files import write_atomic
from ..base.process import SYSTEM_PATH, Outcome
from ..base.python_paths import children, real
from ..sandbox import in_place, kernel, probes, staging, watch
from ..sandbox.content import Changes, File, is_under, read_file
from ..sandbox.in_place import Ground, InPlace
from ..sandbox.overlay import Sandbox, in_sandbox, temporary_folders
from ..sandbox.scope import Service
from . import foreign, resolution
from .discovery import Install
from .scenery import Scenery, arrange, checkout_of

_CACHE_VARIABLE = re.compile(r"CACHE|^HF_HOME$|^XDG_CONFIG_HOME$|^VLLM_CONFIG_ROOT$")
_TROUBLE = re.compile(
    r"\b(errors?|fail(ed|ure)?|fatal|warn(ing)?|not found|no such file|cannot)\b|错误|失败|警告", re.I
)
_NAMED_AT_MOST = 10


class _ScriptFailed(FleetError):
    """The script ran, unlike after any other error."""


@dataclass(frozen=True)
class Effect:
    changes: dict[Path, File | None]
    """Against the staged view, by real path. A rename is a deletion and a new file."""
    output: str
    complaints: str = ""
    """Its standard error, and the lines of its standard output that sound like trouble."""
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class _Run:
    script: str
    files: Mapping[str, File]
    service: Service
    """With the script's environment, and the user who runs it."""
    changes: Changes
    targets: tuple[Path, ...]
    aliases: dict[Path, Path]
    """Other places where a script may look, and the target that each leads to."""
    guarded: tuple[Path, ...]
    """Site directories and the like, which are no temporary folders even when they lie in one."""
    timeout: float
    log: Path | None
    packages: Mapping[str, Path]
    written_for: Sequence[str]
    scenery: Scenery


def run_script(
    script: str,
    files: Mapping[str, File],
    *,
    service: Service,
    packages: Mapping[str, Path],
    others: Sequence[Install],
    changes: Changes,
    folders: Iterable[Path] = (),
    timeout: float,
    log: Path | None = None,
    ground: Ground | None = None,
    written_for: Sequence[str] = (),
) -> Effect:
    """Run `files[script]` in the staged view. It may change `packages` and `folders`; the host stays as it is.

    With a `ground` it runs on the real files, and as the caller, like any other command of an image's build.
    """
    interpreter = resolution.describe(service, packages)
    python, env = probes.python_of(service), probes.environment_of(service)
    folders = list(folders)
    needed = [*folders, real(python), real(interpreter.prefix), *([ground.copies] if ground else [])]
    scenery = arrange(written_for, packages, files, list(map(real, interpreter.sites)), needed)
    # An alias in the site directory would come before a checkout, and hide its .git from the script.
    sites = [
        str(path.parent)
        for name, path in packages.items()
        if interpreter.origins[name] != path or checkout_of(path) in scenery.checkouts
    ]
    sites += [str(path.parent) for path in packages.values() if sites and path.parent in map(real, interpreter.path)]
    env["PYTHONPATH"] = ":".join(filter(None, dict.fromkeys([*sites, env.get("PYTHONPATH")])))
    # In a site directory that lies in some other repository, `git apply` would skip every file and exit 0.
    tops = [*(checkout_of(path) or path.parent for path in packages.values()), *scenery.folders]
    env["GIT_CEILING_DIRECTORIES"] = ":".join(str(top.parent) for top in tops)
    user = None
    if not ground:
        user = trust.python_runner(python, env, also=packages.values(), fallback=_fallback_user(service))

    elsewhere = [(install.package, install.path) for install in others if install.package in packages]
    elsewhere += [(name, real(site / name)) for site in interpreter.sites[:1] for name in packages]
    aliases = {path: packages[name] for name, path in elsewhere if path != packages[name]}
    aliases = {
        path: target for path, target in {**aliases, **scenery.aliases}.items() if not _within(path, scenery.homes)
    }
    known = (*interpreter.path, interpreter.prefix, *(install.site for install in others), *scenery.folders)
    run = _Run(
        script=script,
        files=files,
        service=dataclasses.replace(service, python=python, env=env, user=user),
        changes=changes,
        targets=(*packages.values(), *folders),
        aliases=aliases,
        guarded=(*map(real, known), *(path.parent for path in packages.values())),
        timeout=timeout,
        log=log,
        packages=packages,
        written_for=written_for,
        scenery=scenery,
    )
    try:
        if ground:
            on_path = (path for path in map(real, interpreter.path) if not resolution.is_standard_library(path))
            effect = _in_place(run, ground, {*on_path, *(install.site for install in others), *scenery.folders})
        else:
            effect = _in_sandbox(run)
    except _ScriptFailed as error:
        advice = _advice(run, str(error), did_nothing=True)
        if any(f"{place.name}': {os.strerror(errno.EBUSY)}" in str(error) for place in scenery.homes):
            advice = "The script cannot remove or move a package's own folder. Remove what is in it instead."
        raise FleetError(f"{error}\n{advice}".strip()) from error
    altered = {path: file for path, file in effect.changes.items() if file != _staged(path, changes)}
    advice = _advice(run, effect.output, did_nothing=not altered)
    if advice and not altered:
        raise FleetError(f"the script {script} changed nothing. {advice}")
    notes = [f"the script may have skipped some of its work. {advice}"] if advice else []
    return dataclasses.replace(effect, changes=altered, notes=(*effect.notes, *notes))


def _advice(run: _Run, output: str, did_nothing: bool) -> str:
    """If the script looks for its packages on another machine's path."""
    shown = [*run.scenery.folders, *(path.parent for path in (*run.aliases, *run.packages.values()))]
    seen = foreign.in_script(run.script, run.files, output, run.packages, shown)
    if not seen or not (seen.is_sure or did_nothing):
        return ""
    return f"There is no {' or '.join(run.packages)} in {seen.folder}. {foreign.advice(seen.folder, run.written_for)}"


def _in_place(run: _Run, ground: Ground, sites: set[Path]) -> Effect:
    scenery = run.scenery
    places = {**scenery.homes, **scenery.aliases}
    for place, target in places.items():
        in_place.require_movable(ground, target, place)
    # The packages are about to move, and a script that imports one should find a folder, not the link left behind.
    bare = [
        str(place.parent) for place, path in scenery.homes.items() if path in run.targets and not children(place.parent)
    ]
    env = {**run.service.env, "PYTHONPATH": ":".join(filter(None, [*bare, run.service.env["PYTHONPATH"]]))}
    run = dataclasses.replace(run, service=dataclasses.replace(run.service, env=env))
    trees = [*run.targets, *run.aliases, *places, *scenery.links, *scenery.checkouts, *scenery.unused]
    undone = in_place.undone(ground, run.changes, trees, sites)
    with tempfile.TemporaryDirectory(prefix="inferfleet-") as scratch, undone as scene:
        return _perform(run, scene, real(scratch))


def _in_sandbox(run: _Run) -> Effect:
    env = run.service.env
    staged_elsewhere = (path for path in staging.folders_written(run.changes) if not _within(path, run.targets))
    emptied = staging.emptied_folders(run.changes)
    parents = (next(up for up in path.parents if up not in emptied) for path in (*run.targets, *run.aliases))
    mounted = (path for path in run.targets if os.path.ismount(path))
    home = [real(env["HOME"])] if os.path.isdir(env.get("HOME", "")) and os.geteuid() != 0 else []
    home = [path for path in home if os.access(path, os.W_OK) and not os.path.ismount(path)]
    scenery = run.scenery
    foreign_parents = [*(place.parent for place in scenery.homes), *{link.parent for link in scenery.links}]
    uid = probes.uid_of(run.service.user) if run.service.user else os.geteuid()
    closed = scenery.closed_to(uid, [*run.targets, real(run.service.python)])
    gits = (folder for folder in scenery.unused if not _within(folder, [*scenery.checkouts, *scenery.folders]))
    writable = [*parents, *mounted, *staged_elsewhere, *home, *foreign_parents, *scenery.checkouts, *gits]
    writable = [path for path in writable if not _within(path, closed)]
    return in_sandbox(lambda sandbox: _perform(run, sandbox), writable, run.timeout, closed)


def _fallback_user(service: Service) -> str:
    return service.user if service.user and probes.is_unprivileged(service.user) else trust.UNPRIVILEGED


def _perform(run: _Run, sandbox: Sandbox | InPlace, scratch_in: Path | None = None) -> Effect:
    with sandbox.inside():
        scratch = Path(tempfile.mkdtemp(prefix="inferfleet-script-", dir=scratch_in))
        moved = _prepare(run, scratch, sandbox)
        tops = (*run.targets, *moved)
        files_before = watch.files_in(tops)
    env = _environment(run.service.env, scratch)
    for checkout in run.scenery.checkouts if shutil.which("git", path=env["PATH"]) else ():
        # To `git apply --index`, a file that was copied or staged has been edited. The script meets any error itself.
        refresh = ["git", "update-index", "-q", "--refresh"]
        sandbox.run(refresh, timeout=run.timeout, env=env, user=run.service.user, cwd=str(checkout))
    writes_before = sandbox.writes()

    script = scratch / "bundle" / run.script
    argv = [*_interpreter_for(run), str(script)]
    outcome = sandbox.run(argv, timeout=run.timeout, env=env, user=run.service.user, cwd=str(script.parent))
    output = (outcome.stdout + outcome.stderr).replace(f"{scratch}/bundle/", "")
    if run.log and output:
        write_atomic(run.log, output.encode(), 0o600)

    written = [_moved(path, run.scenery.homes) for path in watch.differing(writes_before, sandbox.writes())]
    with sandbox.inside():
        outside = [path for path in written if _is_stray(path, tops, [*run.guarded, *run.scenery.unused], scratch)]
        left_out = set(filter(run.scenery.is_left_out, outside))
    strays = [str(path) for path in outside if path not in left_out]
    if isinstance(sandbox, InPlace):
        sandbox.strays += map(Path, strays)
    strays += [line for line in output.splitlines() if "Read-only file system" in line]
    problem = _problem(run, outcome, strays).replace(f"{scratch}/bundle/", "")
    with sandbox.inside():
        changes = {} if problem else _read_back(run, scratch, tops, files_before, moved)
        files = [str(path) for path in sorted(left_out) if ".git" not in path.parts and not path.is_dir()]
    named = f"left out, as part of no package ({len(files)} in all): {', '.join(files[:_NAMED_AT_MOST])}"
    if problem:
        raise _ScriptFailed(problem)
    complaints = [*filter(_TROUBLE.search, outcome.stdout.splitlines()), *outcome.stderr.strip().splitlines()]
    said = "\n".join(complaints).replace(f"{scratch}/bundle/", "")
    return Effect(changes, output, said, (named,) if files else ())


def _problem(run: _Run, outcome: Outcome, strays: Sequence[str]) -> str:
    if installed := next((path for path in strays if ".dist-info" in path), None):
        return (
            f"the script {run.script} installs or removes a package (it writes {installed}), so nothing was changed. "
            "Take that command out of the script, and put the package or its wheel in engine_packages."
        )
    if strays:
        return (
            f"the script {run.script} writes outside its declared packages and folders, so nothing was changed:\n  "
            + "\n  ".join(strays[:_NAMED_AT_MOST])
            + f"\nDeclare the package or folder in bundle.yml, or take the write out. The script {outcome.problem}"
        )
    if outcome.status == 0:
        return ""
    limit = f" (its limit is {run.timeout:g} s)" if outcome.status is None else ""
    problem = f"nothing was changed, because the script {run.script}{limit} {outcome.problem}"
    if "not a git repository" in outcome.stderr and not run.scenery.checkouts:
        problem += (
            "\nThis install is no git checkout, so of git's commands only `git apply` works in it. "
            "Exclude the install, or use `diff` steps with `requires` for the version."
        )
    return problem


def _read_back(
    run: _Run, scratch: Path, tops: Sequence[Path], before: watch.State, moved: Mapping[Path, Path]
) -> dict[Path, File | None]:
    after, changes = watch.files_in(tops), {}
    for path in watch.differing(before, after):
        if path in after and not (stat.S_ISREG(after[path][0]) or stat.S_ISLNK(after[path][0])):
            raise FleetError(f"the script {run.script} makes {path}, which is neither a file nor a link.")
        if path.is_symlink() and is_under(real(path), scratch / "bundle"):
            raise FleetError(
                f"the script {run.script} links {path} to a file of its bundle, which does not stay on the host. "
                "Have it copy the file instead."
            )
        file, scenery = read_file(path), run.scenery
        if file and file.link and _within(target := Path(os.readlink(path)), scenery.folders):
            # That folder does not stay either.
            target = _moved(target, {**scenery.links, **scenery.aliases, **scenery.homes})
            file = dataclasses.replace(file, data=os.fsencode(target))
        changes[_moved(path, moved)] = file
    return changes


def _prepare(run: _Run, scratch: Path, sandbox: Sandbox | InPlace) -> dict[Path, Path]:
    """Set the scene. Returns the places that stand for packages: those yet to be made, and those that moved."""
    if isinstance(sandbox, Sandbox) and (run.service.user or os.geteuid() != 0):
        # Through an overlay, such a user could not rename a folder, nor edit a file of another owner or group.
        for index, target in enumerate(run.targets):
            if target.is_dir() and target not in staging.emptied_folders(run.changes):
                copy = shutil.copytree(target, scratch / f"copy{index}", symlinks=True, ignore=_bytecode)
                kernel.mount(copy, target, flags=kernel.BIND)
    staging.stage(run.changes)
    for name, file in run.files.items():
        staging.put(scratch / "bundle" / name, _for_the_shell(file) if name.endswith(".sh") else file)
    launcher = f'#!/bin/sh\nexec {shlex.quote(run.service.python)} "$@"\n'
    for name in ("python", "python3"):
        staging.put(scratch / "bin" / name, File(os.fsencode(launcher), 0o755))
    (scratch / "tmp").mkdir()

    to_be_made = {}
    for alias, target in run.aliases.items():
        if target.is_dir():
            sandbox.lead(alias, target)
        elif not os.path.lexists(alias):
            alias.parent.mkdir(parents=True, exist_ok=True)
            to_be_made[alias] = target
    if run.service.user:
        _hand_over(run.service.user, [scratch, *run.targets, *to_be_made])
    for place, target in run.scenery.homes.items():
        if sandbox.show(place, target) and target in run.targets:
            to_be_made[place] = target
    for link, target in run.scenery.links.items():
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(target)
    if run.service.user:
        run.scenery.hand_over(probes.uid_of(run.service.user))
    return to_be_made


def _bytecode(_folder: str, _names: list[str]) -> list[str]:
    return ["__pycache__"]


def _hand_over(user: str, tops: Iterable[Path]) -> None:
    uid = probes.uid_of(user)
    for top in tops:
        if not top.exists():
            top.parent.mkdir(parents=True, exist_ok=True)
        for path in (top, *top.rglob("*")) if top.exists() else (top.parent,):
            os.lchown(path, uid, -1)


def _for_the_shell(file: File) -> File:
    """A shell takes a BOM or a CR for part of a word, and would put it into the names and text that it writes."""
    text = file.read()
    text = text[len(codecs.BOM_UTF8) :] if text.startswith(codecs.BOM_UTF8) else text
    is_crlf = text.partition(b"\n")[0].endswith(b"\r")
    return dataclasses.replace(file, data=text.replace(b"\r\n", b"\n") if is_crlf else text)


def _interpreter_for(run: _Run) -> list[str]:
    if run.script.endswith(".py"):
        return [run.service.python]
    first_line = _for_the_shell(run.files[run.script]).read().partition(b"\n")[0]
    if first_line.startswith(b"#!"):
        return os.fsdecode(first_line[2:]).strip().split(None, 1)
    return [shutil.which("bash", path=SYSTEM_PATH) or "sh"]


def _environment(env: Mapping[str, str], scratch: Path) -> dict[str, str]:
    # Importing the engine fills caches, and those are no part of a patch.
    caches = ["XDG_CACHE_HOME", *(name for name in env if _CACHE_VARIABLE.search(name) and env[name].startswith("/"))]
    temporary = dict.fromkeys(["TMPDIR", *caches], str(scratch / "tmp"))
    return {**env, **temporary, "PATH": f"{scratch}/bin:{env.get('PATH', SYSTEM_PATH)}", "PYTHONUNBUFFERED": "1"}


def _is_stray(path: Path, tops: Sequence[Path], guarded: Sequence[Path], scratch: Path) -> bool:
    if _within(path, [*tops, scratch]) or any(path in top.parents for top in tops):
        return False
    temporary = [folder for folder in temporary_folders() if is_under(path, folder)]
    return not temporary or _within(path, [folder for folder in guarded if temporary[-1] in folder.parents])


def _within(path: Path, folders: Iterable[Path]) -> bool:
    return any(is_under(path, folder) for folder in folders)


def _moved(path: Path, aliases: Mapping[Path, Path]) -> Path:
    return next((target / path.relative_to(alias) for alias, target in aliases.items() if is_under(path, alias)), path)


def _staged(path: Path, changes: Changes) -> File | None:
    file = changes[path] if path in changes else read_file(path)
    return file and dataclasses.replace(file, data=file.read())
