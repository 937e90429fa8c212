"""vLLM's command line. As there, an unknown flag stops the server."""

from __future__ import annotations

import argparse
import json
from pathlib import Path

from . import habits

IGNORED_VALUES = """
    --tensor-parallel-size/-tp --pipeline-parallel-size/-pp --data-parallel-size/-dp --quantization/-q --dtype
    --gpu-memory-utilization --kv-cache-memory-bytes --kv-cache-dtype --block-size --max-num-batched-tokens --seed
    --distributed-executor-backend --tokenizer --chat-template --tool-call-parser --load-format
    --compilation-config --swap-space --uvicorn-log-level
"""
IGNORED_SWITCHES = """
    enforce-eager trust-remote-code enable-chunked-prefill enable-prefix-caching enable-auto-tool-choice
    enable-expert-parallel disable-log-requests disable-log-stats disable-frontend-multiprocessing
"""


def parse(parser: argparse.ArgumentParser) -> argparse.Namespace:
    """Add the flags to a parser that already takes the model."""
    parser.add_argument("--host", default="0.0.0.0")
    parser.add_argument("--port", type=int, default=8000)
    parser.add_argument("--api-key")
    parser.add_argument("--served-model-name", nargs="+")
    parser.add_argument("--middleware", action="append", default=[])
    parser.add_argument("--max-model-len", type=int)
    parser.add_argument("--max-num-seqs", type=int, default=256)
    parser.add_argument("--reasoning-parser")
    parser.set_defaults(shutdown_timeout=0, max_num_queued_reqs=None)
    if habits.HAS_SHUTDOWN_TIMEOUT:
        parser.add_argument("--shutdown-timeout", type=int)
    if habits.HAS_QUEUE_LIMIT:
        parser.add_argument("--max-num-queued-reqs", type=int)
    for names in IGNORED_VALUES.split():
        parser.add_argument(*names.split("/"))
    for name in IGNORED_SWITCHES.split():
        parser.add_argument(f"--{name}", f"--no-{name}", action="store_true")
    options = parser.parse_args()
    config = json.loads(Path(options.model, "config.json").read_bytes())
    options.max_model_len = options.max_model_len or config["max_position_embeddings"]
    options.served_model_name = options.served_model_name or [options.model]
    return options
