"""Faulty and sound releases of real vLLM, at the same time. It prints the figures of the manual's table."""

import json
import re
from concurrent.futures import ThreadPoolExecutor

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
        "drift at",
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


def figures(fleet, host):
    newest = "cd /var/lib/inferfleet/qualified; cat $(ls -t | head -n 1)"
    kept = json.loads(fleet.shell(host, newest))
    texts = [one["text"] for one in kept["figures"]["smollm2"] if one["value"] is not None]
    return "\n  ".join([f"{kept['seconds']} s", *texts])


def roll_out(fleet, host, name, file, old, new):
    bundle = fleet.bundle(name, {"replace": file, "old": old, "new": new})
    playbook = fleet.start("site.yml", "-l", host, patch_bundles=[bundle])
    playbook.process.wait()
    return playbook


@pytest.fixture(scope="module", autouse=True)
def sound_runs(fleet):
    def one(number):
        playbook = roll_out(fleet, "sound", f"sound-{number}", LLAMA, SCALE, f"{SCALE}  # {number}")
        return playbook, figures(fleet, "sound")

    with ThreadPoolExecutor(1) as pool:
        yield [pool.submit(one, number) for number in range(10)]


@pytest.mark.parametrize("name", RELEASES)
def test_a_release(fleet, name):
    *edit, cause = RELEASES[name]
    run = roll_out(fleet, "faulty", name, *edit).wait()
    if run.status == 0:
        print(name, figures(fleet, "faulty"))
        fleet.succeeds("playbooks/rollback.yml", "-l", "faulty")
    assert run.states == {"faulty": "rolled back" if cause else "updated"}
    assert re.search(f"({cause}).*-e rollout_accept=" if cause else r"Checks of smollm2 \(.*passed: speed", run.text)


def test_ten_sound_releases_in_a_row_pass_meanwhile(sound_runs):
    for future in sound_runs:
        playbook, measured = future.result()
        run = playbook.wait(succeeds=True)
        print("sound", measured)
        assert re.search(r"passed: speed \S+, decoding \S+, drift 0\.000, bake \d+ s, 6 routes", run.text)
