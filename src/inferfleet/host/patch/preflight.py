"""The checks that need an interpreter. All of them look at the staged view."""

from __future__ import annotations

import json
import os
import tempfile
from pathlib import Path
from typing import Iterable

from ..base import process
from ..base.errors import Finding, FleetError
from ..base.records import from_stored
from ..sandbox import in_place, probes, staging
from ..sandbox.content import Changes
from ..sandbox.scope import Service
from . import checks, loading
from .plan import Plan
from .request import Request
from .targets import Place
from .view import View

COMPILE_TIMEOUT_SECONDS = 300
# The install's own interpreter decides, since its syntax may be newer or older than ours.
_COMPILE = """
import json, os, sys
os.chdir(sys.argv[1])
with open("names") as names:
    for number, name in enumerate(json.load(names)):
        try:
            with open(str(number), "rb") as source:
                compile(source.read(), name, "exec", dont_inherit=True)
        except (SyntaxError, ValueError) as error:
            line = "%s does not compile: %s: %s\\n" % (name, type(error).__name__, error)
            sys.stdout.buffer.write(line.encode(errors="replace"))
"""


class FailedTrial(FleetError):
    """In an image, which may lack a card or its driver."""


def prove(plan: Plan) -> None:
    targets, view = plan.steps.targets, plan.steps.view
    changes = view.changes()
    compiled: set[tuple[str, bytes]] = set()
    for place in plan.steps.places.values():
        first = place.root / "__init__.py"
        if place.is_install and view.original(first) and not view.entry(first):
            raise FleetError(f"the bundles delete {first}, which leaves no package. Check their scripts and removals.")
        _compile(plan, place, compiled)
    if not targets.request.trials:
        return
    if ground := plan.steps.scripts.ground:
        with in_place.undone(ground, changes):
            staging.stage(changes)
            try:
                _try(plan, {})
            except FleetError as error:
                raise FailedTrial(str(error)) from error
    else:
        _try(plan, changes)


def _try(plan: Plan, changes: Changes) -> None:
    targets, view = plan.steps.targets, plan.steps.view
    for place in plan.steps.places.values():
        libraries = {
            path: library["module"]
            for path, library in plan.steps.libraries.items()
            if view.staged[path].root == place.root and view.staged[path].applied
        }
        services = [targets.scope.services[index] for index in place.install.services]
        for service in _distinct_loaders(services or [targets.service_for(place.install)]) if libraries else ():
            loading.try_libraries(libraries, service=service, changes=changes)
    if found := declared_checks(targets.request, changes):
        raise FleetError("\n".join(["a declared check fails with the bundles applied:", *map(str, found)]))


def declared_checks(request: Request, changes: Changes | None = None) -> list[Finding]:
    declared = [from_stored(checks.Check, check) for bundle in request.bundles for check in bundle["checks"]]
    redirects = {step["module"]: step["to"] for _, step in request.steps if step["kind"] == "redirect"}
    declared += [checks.Check("redirect", module, to) for module, to in redirects.items()]
    services = [from_stored(Service, service) for service in request.services] if declared and request.trials else []
    return list(dict.fromkeys(found for service in services for found in checks.findings(declared, service, changes)))


def _distinct_loaders(services: Iterable[Service]) -> list[Service]:
    """Deployments that differ only in their cards and caches load a library alike."""
    distinct = {}
    for service in services:
        paths = sorted(item for item in service.env.items() if item[0].startswith(("LD_", "PYTHON")))
        distinct[(service.python, service.user, *paths)] = service
    return list(distinct.values())


def _is_changed_source(path: Path, view: View) -> bool:
    if path.name.endswith(".py.stock"):
        # A redirect has moved the module's source here.
        moved, original = view.entry(path), view.original(path.with_suffix(""))
        return not (moved and original and moved.value == original.value)
    return path.suffix == ".py" and view.entry(path) != view.original(path)


def _compile(plan: Plan, place: Place, compiled: set[tuple[str, bytes]]) -> None:
    """Installs often share an interpreter, and `compiled` has the contents that each interpreter has been given."""
    view = plan.steps.view
    changed = [path for path, one in view.staged.items() if one.root == place.root and _is_changed_source(path, view)]
    if not changed:
        return
    service = plan.steps.targets.interpreter_of(place.install)
    found = {str(path): file.read() for path in changed if (file := view.read(path))}
    sources = {name: content for name, content in found.items() if (service.python, content) not in compiled}
    if not sources:
        return
    compiled.update((service.python, content) for content in sources.values())
    with tempfile.TemporaryDirectory(prefix="inferfleet-") as scratch:
        contents = {str(number): content for number, content in enumerate(sources.values())}
        for name, content in {"names": json.dumps(list(sources)).encode(), **contents}.items():
            Path(scratch, name).write_bytes(content)
            Path(scratch, name).chmod(0o644)
        os.chmod(scratch, 0o755)
        outcome = process.run(
            [service.python, "-I", "-S", "-B", "-c", _COMPILE, scratch],
            timeout=COMPILE_TIMEOUT_SECONDS,
            env=probes.environment_of(service),
            user=probes.user_of(service),
        )
    if outcome.status != 0:
        raise FleetError(f"{service.python} could not check the patched files' syntax: it {outcome.problem}")
    if outcome.stdout:
        raise FleetError(f"{outcome.stdout.strip()}\nMend the bundle so that {service.python} accepts it.")
