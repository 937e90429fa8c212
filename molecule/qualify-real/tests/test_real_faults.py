"""Faulty and sound releases of real vLLM, at the same time. It prints the figures of the manual's table."""

import json
import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

LLAMA, SAMPLER = "vllm/model_executor/models/llama.py", "vllm/v1/sample/sampler.py"
SCALE, ROTATE, ATTEND = "self.head_dim**-0.5", "self.rotary_emb(positions, q, k)", "self.attn(q, k, v)"
IS_DECODING = "(len(positions) <= 4 and positions.min() > 0)"
# The file, the text to replace, its replacement, and what the refusal must name. None is a release that passes.
RELEASES = {
    "scale-18": (LLAMA, SCALE, "96**-0.5", "drift at"),
    "decode-only": (LLAMA, ATTEND, f"self.attn(q * (64 / 96) ** 0.5 if {IS_DECODING} else q, k, v)", "self-check"),
    "positions": (LLAMA, ROTATE, "self.rotary_emb(positions.clamp(max=256), q, k)", "drift at"),
    "streaming": (
        "vllm/entrypoints/openai/chat_completion/serving.py",
        "delta_text = output.text\n",
        "delta_text = output.text.strip()\n",
        "streaming",
    ),
    "rotary-base": (
        LLAMA,
        'getattr(config, "rope_parameters", None)',
        '{**config.rope_parameters, "rope_theta": 5e4}',
        "drift at",
    ),
    "norm-epsilon": (
        LLAMA,
        "self.input_layernorm = RMSNorm(config.hidden_size, eps=config.rms_norm_eps)",
        "self.input_layernorm = RMSNorm(config.hidden_size, eps=1e-3)",
        None,
    ),
    "window": (LLAMA, "per_layer_sliding_window=sliding_window", "per_layer_sliding_window=512", "drift at"),
    "second-best": (
        SAMPLER,
        "return torch.ops._C.greedy_argmax(logits)",
        "top = logits.topk(2); return torch.where(top[0][:, 0] - top[0][:, 1] < 0.5, top[1][:, 1], top[1][:, 0])",
        "logprobs|sampling",
    ),
    "no-temperature": (SAMPLER, "return logits.div_(temp.unsqueeze(dim=1))", "return logits", None),
    "scale-5": (LLAMA, SCALE, "self.head_dim**-0.5 * 0.95", None),
    "rounding": (LLAMA, ATTEND, "self.attn(q * 1.5, k / 1.5, v)", None),
}
IN_BFLOAT16 = ("scale-18", "decode-only", "positions", "scale-5", "rounding")
SOUND = {f"sound-{number}": (LLAMA, SCALE, f"{SCALE}  # {number}", None) for number in range(10)}


def figures(fleet, host):
    newest = "cd /var/lib/inferfleet/qualified; cat $(ls -t | head -n 1)"
    kept = json.loads(fleet.shell(host, newest))
    texts = [one["text"] for one in kept["figures"]["smollm2"] if one["value"] is not None]
    return "\n  ".join([f"{kept['seconds']} s", *texts])


def roll_out(fleet, host, name, is_last):
    file, old, new, _ = (RELEASES | SOUND)[name]
    bundle = fleet.bundle(name, {"replace": file, "old": old, "new": new})
    playbook = fleet.start("site.yml", "-l", host, patch_bundles=[bundle])
    if playbook.process.wait():
        return playbook, ""
    measured = figures(fleet, host)
    if name not in SOUND and not is_last:
        fleet.succeeds("playbooks/rollback.yml", "-l", host)
    return playbook, measured


@pytest.fixture(scope="module")
def runs(fleet):
    """Each host takes its releases in turn."""
    queues = {
        "bfloat16": IN_BFLOAT16,
        "float32": [name for name in RELEASES if name not in IN_BFLOAT16],
        "sound": SOUND,
    }
    with ExitStack() as stack:
        pools = {host: stack.enter_context(ThreadPoolExecutor(1)) for host in queues}
        yield {
            name: pools[host].submit(roll_out, fleet, host, name, name == list(names)[-1])
            for host, names in queues.items()
            for name in names
        }


@pytest.mark.parametrize("name", [*SOUND, *RELEASES])
def test_a_release(runs, name):
    cause = (RELEASES | SOUND)[name][-1]
    playbook, measured = runs[name].result()
    run = playbook.wait()
    print(name, measured)
    assert list(run.states.values()) == ["rolled back" if cause else "updated"]
    passed = r"passed: speed \S+, decoding \S+, drift \S+, bake \d+ s, 6 routes"
    assert re.search(f"rolled back: smollm2: [^:]*({cause}).*-e rollout_accept=" if cause else passed, run.text)
