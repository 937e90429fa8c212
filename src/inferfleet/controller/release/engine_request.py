"""What a host is asked for its engine."""

from __future__ import annotations

from ...host.base.records import Json
from ...host.serve.shapes import ServeSection
from ..base.variables import Variables, read_settings
from ..settings import engine as engine_settings
from ..settings import serve as serve_settings
from ..supply import engines


def fields(engine: engine_settings.EngineSection, serve: ServeSection, variables: Variables) -> Json:
    """Those of the host's `Request` that do not depend on its driver."""
    own_paths = [deployment.get("env", {}).get("PYTHONPATH") for deployment in serve["deployments"].values()]
    settings = read_settings("serve", serve_settings.Settings, variables)
    shared_path = settings.env.get("PYTHONPATH")
    return {
        "python": engine["python"],
        "adopt": engine["adopt"],
        "recipe": engines.recipe(engine["steps"]),
        "service_path": [path for path in dict.fromkeys(own_paths) if path],
        "user": serve["user"],
        "may_be_absent": False,
        "accept_changes": read_settings("engine", engine_settings.Settings, variables).accept_changes,
        "own_path": [shared_path] if shared_path and not own_paths else [],
        **({"kind": "image", "image": engine["image"], "given_env": _given_env(settings)} if "image" in engine else {}),
    }


def _given_env(settings: serve_settings.Settings) -> list[str]:
    """The names of the variables that every deployment gets."""
    own = [{*settings.serving[name].env, *secrets} for name, secrets in settings.secrets().items()] or [set()]
    return sorted({*settings.env, *set.intersection(*own)})
