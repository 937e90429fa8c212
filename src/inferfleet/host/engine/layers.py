"""The layer that holds an image's patches. The patch engine runs inside the image, and its state stays on the host."""

from __future__ import annotations

import contextlib
import os
import shutil
import tempfile
from pathlib import Path
from typing import Any, Callable, Iterator, Sequence, cast

from ..base import layout
from ..base.artifacts import remove_others, require_space
from ..base.errors import Finding, FleetError
from ..base.files import make_directory, sha256_json
from ..base.records import locked
from ..container import access, images, inside
from ..container.client import LONG_SECONDS, Client, bare_id
from ..container.shapes import ContainerRecord, Layer
from ..patch import watch
from ..patch.entries import describe
from ..patch.request import PatchRequest
from ..patch.session import PatchResult
from ..patch.state import STATE_FILE, STATE_RECORD, State
from ..sandbox.content import is_under
from .runtime import EngineRecord, StagedPatches

STATE, UPLOAD = inside.FOLDER / "state", inside.FOLDER / "upload.zip"
UNBUILT = Layer(id="", key="", state="unbuilt")
MOUNT_OPTIONS = ("--volume", "--mount=", "--tmpfs=")
LOOK_SECONDS = 120
LOST = "Run site.yml, which makes it again"


def folder(program: str) -> Path:
    return layout.LAYERS / program


def state_of(container: ContainerRecord) -> Path:
    return folder(container["program"]) / container.get("layer", UNBUILT)["state"]


def tag_of(layer: Layer) -> str:
    return f"{images.LAYERS}:{layer['key']}"


def stage(
    record: EngineRecord, request: PatchRequest, upload: Path | None, *, check: bool, diff: bool
) -> StagedPatches:
    container = record["container"]
    request = {**request, "in_place": True, "skip_mounts": True}
    if check:
        result, layer = _foresee(record, request, upload, diff)
    else:
        with locked(folder(container["program"])):
            result, layer = _build(record, request, upload)
    if "needs" in result:
        return cast(StagedPatches, result)
    container = {**container, "layer": layer}
    # The rest of the record reaches a server through its own environment, or not at all.
    used: dict[str, object] = {**container, "layer": layer["id"], "source": None, "cards": None, "env": None}
    staged: EngineRecord = {**record, "container": container, "stamp": sha256_json(used)}
    if not check:
        require_unshadowed(staged, request.get("models", ()))
    return {**cast(StagedPatches, result), "serving_changed": False, "engine": staged}


def _foresee(record: EngineRecord, request: PatchRequest, upload: Path | None, diff: bool) -> tuple[PatchResult, Layer]:
    """From the earlier release's layer where there is one, so that the diff shows only what this run would change."""
    container = record["container"]
    earlier = container.get("layer") if not obstacle(container) else None
    image, state = (earlier["id"], [access.mount(state_of(container), STATE)]) if earlier else (container["image"], [])
    result = _call(record, image, stage_inside, request, upload, [True, diff], [*state, *_cards(container)])
    return result, earlier if earlier and not result.get("changed") else UNBUILT


def _build(record: EngineRecord, request: PatchRequest, upload: Path | None) -> tuple[PatchResult, Layer]:
    container = record["container"]
    client, base, home = Client(container["program"]), container["image"], folder(container["program"])
    staging = home / f"staging-{base[:16]}"
    if STATE_RECORD.load_if_whole(staging / STATE_FILE) is None:
        _begin(staging, state_of(container))
    options = [access.mount(staging, STATE, writable=True), *_cards(container)]
    result = _call(record, base, stage_inside, request, upload, [False, False], options)
    if "needs" in result:
        return result, UNBUILT
    with inside.trial(client) as name, tempfile.TemporaryDirectory(dir=home) as scratch:
        state = Path(shutil.copytree(staging, Path(scratch, "state"), copy_function=os.link))
        # The layer would keep the links that the cards' runtime makes, and what other options set.
        options = [access.mount(state, STATE, writable=True), *_own_mounts(container)]
        _call(record, base, switch_inside, {**request, "trials": False}, None, [], options, name)
        applied = State.load(state)
        changed = {str(path): file.applied for path, file in applied.files.items() if file.applied != file.original}
        key = sha256_json([base, changed, inside.env_of(container)])[:16]
        layer = Layer(id=base, key=key, state=sha256_json([key, applied.request])[:16])
        known, earlier = client.images(), container.get("layer", UNBUILT)
        if earlier["key"] == key and earlier["id"] in known:
            layer["id"] = earlier["id"]
        elif changed:
            layer["id"] = known.get(tag_of(layer)) or _commit(client, name, state)
        client.ask("tag", layer["id"], tag_of(layer))
        try:
            inside.call(container, record["python"], layer["id"], require_applied, [], [access.mount(state, STATE)])
        except FleetError:
            # Or the next run would find it again.
            client.attempt("rmi", tag_of(layer))
            raise
        shutil.rmtree(home / layer["state"], ignore_errors=True)
        state.rename(home / layer["state"])
    return result, layer


def _begin(staging: Path, earlier: Path) -> None:
    """With the earlier layer's blobs and script effects, which then need not be sent or run again."""
    shutil.rmtree(staging, ignore_errors=True)
    make_directory(staging, 0o700)
    State().save(staging)
    for kind in ("blobs", "effects"):
        if (earlier / kind).is_dir():
            shutil.copytree(earlier / kind, staging / kind, copy_function=os.link)


def _commit(client: Client, name: str, state: Path) -> str:
    require_space(images.storage(client), sum(blob.stat().st_size for blob in state.glob("blobs/*")), "the layer")
    return bare_id(client.ask("commit", name, timeout=LONG_SECONDS).splitlines()[-1])


def _cards(container: ContainerRecord) -> list[str]:
    """All of them, so that each service's numbers hold. A library may need the driver's, which come with the cards."""
    return [*access.card_options(container, container["cards"]), *container["options"]]


def _own_mounts(container: ContainerRecord) -> list[str]:
    return [option for option in container["options"] if option.startswith(MOUNT_OPTIONS)]


def _call(
    record: EngineRecord,
    image: str,
    function: Callable[..., PatchResult],
    request: PatchRequest,
    upload: Path | None,
    arguments: Sequence[object],
    options: Sequence[str],
    name: str | None = None,
) -> PatchResult:
    mounts = [*access.named_files(request.get("models", ())), *([access.mount(upload, UPLOAD)] if upload else [])]
    given = [request, *arguments]
    result: Any = inside.call(record["container"], record["python"], image, function, given, [*mounts, *options], name)
    return cast(PatchResult, result)


def stage_inside(request: PatchRequest, check: bool, diff: bool) -> PatchResult:
    from ..patch import operations

    upload = UPLOAD if UPLOAD.exists() else None
    return operations.unshadowed(operations.stage(STATE, request, upload, check=check, diff=diff))


def switch_inside(request: PatchRequest) -> PatchResult:
    from ..patch import operations

    result = operations.unshadowed(operations.switch(STATE, request, None))
    if "needs" in result:
        raise FleetError("the staged patches went missing before the layer was built. Run again.")
    return result


def require_applied() -> None:
    if found := [*edits(STATE, Path("/")), *watch.shadows(State.load(STATE))]:
        raise FleetError(
            "\n".join(["The built layer lacks patches, as it does any that lie in a mount:", *map(str, found)])
        )


def edits(state_dir: Path, root: Path) -> Iterator[Finding]:
    """The patched files below `root` that are not as the layer was built."""
    for path, file in State.load(state_dir).active_files().items():
        found = describe(root / path.relative_to("/"))
        if (found and found[:2]) != (file.applied and file.applied[:2]):
            yield Finding("drift", str(path), "differs from what the bundles make it")


def obstacle(container: ContainerRecord) -> str | None:
    """Why the layer cannot be started and proved."""
    layer = container.get("layer", UNBUILT)
    if layer["id"] not in Client(container["program"]).images():
        return f"its image {layer['id'][:12]} was removed"
    with contextlib.suppress(FleetError):
        if State.load(state_of(container)).request:
            return None
    return f"{state_of(container) / STATE_FILE} is missing or damaged"


def findings(container: ContainerRecord) -> list[Finding]:
    layer = container["layer"]
    if Client(container["program"]).images().get(tag_of(layer)) != layer["id"]:
        return [Finding("image", tag_of(layer), f"was removed or moved. {LOST}")]
    cause = obstacle(container)
    return [Finding("image", tag_of(layer), f"{cause}. {LOST}")] if cause else []


def shadows(record: EngineRecord, arguments: Sequence[str]) -> list[Finding]:
    """A layer cannot change, but what is mounted into it can. Only its own interpreter knows what comes first."""
    container, state = record["container"], state_of(record["container"])
    paths = (entry["service"]["env"].get("PYTHONPATH", "") for entry in State.load(state).services)
    entries = [Path(entry) for path in paths for entry in path.split(":") if entry.startswith("/")]
    named = (path for path in access.named_paths(arguments) if any(is_under(entry, path) for entry in entries))
    if not (mounts := [*access.named_files(map(str, named)), *_own_mounts(container)]):
        return []
    image, options = container["layer"]["id"], [access.mount(state, STATE), *mounts]
    found = inside.call(container, record["python"], image, shadows_inside, [], options, timeout=LOOK_SECONDS)
    return [Finding(**fields) for fields in found]


def shadows_inside() -> list[dict[str, str]]:
    return list(map(vars, watch.shadows(State.load(STATE))))


def require_unshadowed(record: EngineRecord, arguments: Sequence[str]) -> None:
    if found := shadows(record, arguments):
        raise FleetError("\n".join(["A service would not load the patched files:", *map(str, found)]))


def prune(program: str, kept: Sequence[ContainerRecord], *, check: bool) -> list[str]:
    client, tags = Client(program), {images.pin_of(one["source"]) for one in kept}
    with locked(folder(program)):
        if not check:
            inside.remove_leftovers(client)
        removed = images.prune(client, tags | {tag_of(one["layer"]) for one in kept}, check=check)
        return removed + remove_others(folder(program), {one["layer"]["state"] for one in kept}, check=check)
