"""The manual is current, and what it shows works."""

import re
import runpy
from pathlib import Path

import yaml

from inferfleet.controller.base.schema import Context
from inferfleet.controller.base.variables import Variables
from inferfleet.controller.release.desired import desired_state

PROJECT = Path(__file__).parents[2]
PAGES = [PROJECT / "README.md", *sorted(PROJECT.glob("docs/*.md"))]


def anchors(page):
    titles = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles}


def test_the_inventory_reference_is_current():
    generated = runpy.run_path(PROJECT / "docs/reference.py")["page"]()
    assert (PROJECT / "docs/reference.md").read_text() == generated, "run `make docs`"


def test_every_link_leads_somewhere():
    broken = []
    for page in PAGES:
        for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / name if name else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {name}#{anchor}")
    assert broken == []


def test_the_quick_starts_files_are_valid(tmp_path):
    files = dict(re.findall(r"```yaml\n# (\S+)\n(.*?)```", (PROJECT / "docs/quickstart.md").read_text(), re.DOTALL))
    bundle = tmp_path / "bundles/my-patches"
    bundle.mkdir(parents=True)
    (bundle / "bundle.yml").write_text(files["bundles/my-patches/bundle.yml"])
    (bundle / "paged_attn.py").touch()
    values = yaml.safe_load(files["inventory/group_vars/bi100_nodes.yml"])
    variables = Variables.of({**values, "inventory_hostname": "a", "patch_bundles": ["my-patches"]})
    state = desired_state(variables, Context((tmp_path,)), {})
    assert (list(state["serve"]["deployments"]), state["patch"]["local"]["bundles"]) == (["qwen"], [str(bundle)])
