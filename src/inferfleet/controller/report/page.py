"""The report as one page that loads nothing else."""

from __future__ import annotations

import base64
import hashlib
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

import jinja2

from .shapes import Report
from .wording import cards_in_words

FOLDER = Path(__file__).parent / "page_files"
# Each state's sign, for those who can't tell the colours apart, and its meaning.
STATES = {
    "down": ("✕", "A server gives no answer, or the gateway does not run"),
    "drained": ("↓", "A gateway sends it no requests, or a switch was left unfinished"),
    "unreachable": ("?", "SSH failed"),
    "error": ("!", "It was reached, but could not be surveyed"),
    "drifted": ("≠", "It serves, but is not as its release left it"),
    "outdated": ("↑", "The inventory has changed since its last run"),
    "switching": ("⇄", "A run is switching it now"),
    "no release": ("○", "Nothing of ours is installed"),
    "ok": ("✓", "It is as the inventory says, and answers"),
}


def render(report: Report) -> str:
    jinja = jinja2.Environment(
        loader=jinja2.FileSystemLoader(FOLDER),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    style, script = ((FOLDER / name).read_text(encoding="utf-8") for name in ("style.css", "script.js"))
    groups, odd = defaultdict(list), defaultdict(list)
    for host in report["hosts"]:
        groups[host["group"]].append(host)
    for difference in report["differences"]:
        for other in difference["others"]:
            for name in other["hosts"]:
                odd[name].append(difference["trait"])
    return jinja.get_template("page.html.j2").render(
        report=report,
        states=STATES,
        groups=groups,
        odd=dict(odd),
        hosts=sorted(report["hosts"], key=lambda host: list(report["states"]).index(host["state"])),
        anchors={host["name"]: f"host-{number}" for number, host in enumerate(report["hosts"], 1)},
        labels=_labels([host["name"] for host in report["hosts"]]),
        cards_in_words=cards_in_words,
        style=style,
        script=script,
        policy=f"default-src 'none'; style-src '{_source(style)}'; script-src '{_source(script)}'",
    )


def _labels(names: Sequence[str]) -> dict[str, str]:
    """Names without their domain, where that keeps the hosts apart."""
    short = {name: name.partition(".")[0] for name in names}
    counts = Counter(short.values())
    return {name: label if counts[label] == 1 and not label.isdecimal() else name for name, label in short.items()}


def _source(text: str) -> str:
    return "sha256-" + base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()
