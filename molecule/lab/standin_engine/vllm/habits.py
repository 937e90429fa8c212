"""How vLLM's versions differ, from the sources of 0.6.3 and 0.32.0."""

import os
import re

from .version import __version__

VERSION = tuple(map(int, re.findall(r"\d+", __version__)[:3]))
HAS_SHUTDOWN_TIMEOUT = HAS_QUEUE_LIMIT = VERSION >= (0, 18)
# entrypoints/openai/api_server.py: before it loads, on every IPv4 address, and without SO_REUSEADDR.
BINDS_PLAINLY = VERSION < (0, 6, 4)
# The first engine prefills a prompt in one step. The second does so in chunks, and counts it at its first output.
IS_FIRST_ENGINE = VERSION < (0, 8)
CACHE_GAUGE = "gpu_cache_usage_perc" if IS_FIRST_ENGINE else "kv_cache_usage_perc"
REASONING_FIELD = "reasoning" if VERSION >= (0, 12) else "reasoning_content"
# engine/multiprocessing/engine.py: a step that takes longer ends the server.
LONGEST_STEP_SECONDS = 3 * int(os.environ.get("VLLM_RPC_TIMEOUT", "10000")) / 1000 if IS_FIRST_ENGINE else None
