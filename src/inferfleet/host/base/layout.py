"""Where inferfleet keeps things on a host."""

from pathlib import Path

STATE = Path("/var/lib/inferfleet")
PATCH_STATE = STATE / "patch"
ARTIFACTS = STATE / "artifacts"
MODELS = STATE / "models"
ENGINES = Path("/opt/inferfleet/engines")
TOOLS = Path("/opt/inferfleet/tools")
