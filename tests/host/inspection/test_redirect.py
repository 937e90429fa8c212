import subprocess
import sys

import pytest
from host.inspection.kit import package, write

from inferfleet.host.base.errors import FleetError
from inferfleet.host.patch import redirect

FORMS = [
    "import vllm.ops.attn; who = vllm.ops.attn.WHO",
    "import vllm.ops.attn as m; who = m.WHO",
    "from vllm.ops.attn import WHO as who",
    "from vllm.ops.attn import *; who = WHO",
    "from vllm.ops import attn; who = attn.WHO",
    "from vllm.ops.relative import WHO as who",
    "import importlib; who = importlib.import_module('vllm.ops.attn').WHO",
    "import vendor.attn; from vllm.ops.attn import WHO as who",
]
STOCK = "from __future__ import annotations\nWHO = 'stock'\ndef name(): return WHO\n"


def install(site, replacement="WHO = 'vendor'"):
    package(site, files={"ops/__init__.py": "", "ops/attn.py": STOCK, "ops/relative.py": "from .attn import WHO"})
    package(site, "vendor", {"attn.py": replacement})
    swap(site, "vllm.ops.attn", "vendor.attn")


def swap(site, module, replacement):
    def read(target):
        return (site / target).read_bytes() if (site / target).is_file() else None

    for target, content in redirect.edits({module: replacement}, read).items():
        (site / target).write_bytes(content)


def python(site, *arguments, **env):
    argv, env = [sys.executable, "-B", "-S", *arguments], {"PYTHONPATH": str(site), **env}
    return subprocess.run(argv, env=env, cwd="/", stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True).stdout


@pytest.mark.parametrize("form", FORMS)
def test_every_import_form_and_the_switch(top, form):
    install(top)
    assert python(top, "-c", f"{form}; print(who)") == "vendor\n"
    assert python(top, "-c", f"{form}; print(who)", INFERFLEET_REDIRECTS="off") == "stock\n"


def test_it_is_the_replacement_itself(top):
    install(top)
    assert python(top, "-c", "from vllm.ops import attn; import vendor.attn; print(attn is vendor.attn)") == "True\n"


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    "replacement",
    [
        "from vllm.ops.attn import name\nWHO = 'over ' + name()",
        "from vllm.ops.attn import *\nWHO = 'over ' + name()",
        "from vllm.ops import attn as stock\nWHO = 'over ' + stock.name()",
    ],
)
def test_a_replacement_may_build_on_the_stock_module(top, form, replacement):
    install(top, replacement)
    assert python(top, "-c", f"{form}; print(who)") == "over stock\n"


def test_a_failing_replacement_is_an_error_every_time(top):
    install(top, "import vllm.ops.attn\nimport no_such_runtime")
    code = "for _ in 1, 2:\n try: from vllm.ops.attn import WHO\n except ImportError as error: print(error)"
    assert python(top, "-c", code) == "No module named 'no_such_runtime'\n" * 2


def test_a_spawned_worker_gets_the_replacement(top):
    install(top)
    main = """
        import multiprocessing
        def work():
            from vllm.ops import attn
            print(attn.WHO)
        if __name__ == "__main__":
            multiprocessing.get_context("spawn").Process(target=work).start()
    """
    assert python(top, write(top, {"main.py": main}) / "main.py") == "vendor\n"


def test_a_module_run_with_dash_m(top):
    install(top, "print('vendor', __name__)")
    assert python(top, "-m", "vllm.ops.attn") == "vendor __main__\n"


def test_a_later_redirect_wins_and_the_stock_module_is_kept(top):
    install(top)
    write(top, {"vendor/later.py": "WHO = 'later'"})
    swap(top, "vllm.ops.attn", "vendor.later")
    assert python(top, "-c", f"{FORMS[0]}; print(who)") == "later\n"
    assert python(top, "-c", f"{FORMS[0]}; print(who)", INFERFLEET_REDIRECTS="0") == "stock\n"


def test_a_package(top):
    install(top)
    package(top / "vendor", "ops", {"attn.py": "WHO = 'package'"})
    swap(top, "vllm.ops", "vendor.ops")
    assert python(top, "-c", f"{FORMS[2]}; print(who)") == "package\n"


def test_a_misspelt_module_is_refused(top):
    install(top)
    with pytest.raises(FleetError, match=r"no vllm/ops/atn\.py"):
        swap(top, "vllm.ops.atn", "vendor.attn")
