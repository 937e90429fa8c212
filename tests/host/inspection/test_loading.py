import pytest
from host.inspection.kit import SYSTEM_PYTHON, compile_library, needs_root, package, service

from inferfleet.host.base.errors import FleetError
from inferfleet.host.patch.loading import try_libraries
from inferfleet.host.sandbox.content import File

EXTENSION = """
#include <Python.h>
static PyModuleDef module = {PyModuleDef_HEAD_INIT, "ops", NULL, -1};
PyMODINIT_FUNC PyInit_ops(void) { %s; return PyModule_Create(&module); }
"""
CALLER = "int helper(void); int call(void) { return helper(); }"
HELPER = "int helper(void) { return 1; }"


@pytest.fixture
def vllm(top):
    return package(top / "site")


def trial(vllm, built, how=None, **others):
    changes = {
        vllm / "ops.so": File(built, 0o755),
        **{vllm / f"{name}.so": File(path) for name, path in others.items()},
    }
    try_libraries({vllm / "ops.so": "vllm.ops"}, service=how or service(vllm.parent), changes=changes)
    assert not (vllm / "ops.so").exists()


def test_an_extension_and_a_plain_library_load(top, vllm):
    trial(vllm, compile_library(top / "ops.so", EXTENSION % ""))
    trial(vllm, compile_library(top / "plain.so", HELPER))


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (CALLER, "undefined symbol: helper"),
        (EXTENSION % 'return PyErr_Format(PyExc_ImportError, "no card")', "ImportError: no card"),
        (EXTENSION % "abort()", "crashes the interpreter with SIGABRT"),
    ],
)
def test_the_cause_is_named(top, vllm, source, cause):
    with pytest.raises(FleetError, match=rf"vllm/ops.so does not load: .*{cause}"):
        trial(vllm, compile_library(top / "ops.so", source))


def test_a_dependency_is_sought_as_the_service_would_and_from_the_final_path(top, vllm):
    helper = compile_library(top / "lib/libhelper.so", HELPER)
    built = compile_library(top / "ops.so", CALLER, "-L", helper.parent, "-lhelper", "-Wl,-rpath,$ORIGIN")
    with pytest.raises(FleetError, match=r"libhelper.so: cannot open shared object file.*LD_LIBRARY_PATH"):
        trial(vllm, built)
    trial(vllm, built, service(vllm.parent, LD_LIBRARY_PATH=str(helper.parent)))
    trial(vllm, built, libhelper=helper)


def test_a_newer_glibc_is_named(top, vllm):
    versions = top / "versions"
    versions.write_text("GLIBC_9.99 { global: helper; };")
    flags = ("-Wl,-soname,libc.so.6", "-nostdlib", "-Xlinker", f"--version-script={versions}")
    newer = compile_library(top / "newer/libc.so.6", HELPER, *flags)
    with pytest.raises(FleetError, match=r"GLIBC_9.99' not found"):
        trial(vllm, compile_library(top / "ops.so", CALLER, "-nostdlib", newer))


@pytest.mark.parametrize(("loader", "soname"), [("torch", "libtorch.so"), ("vllm", "libvendor.so")])
def test_what_the_engine_has_loaded_by_then_is_there(top, vllm, loader, soname):
    needed = compile_library(top / "lib" / soname, HELPER, f"-Wl,-soname,{soname}")
    package(vllm.parent, loader, {"__init__.py": f"import ctypes; ctypes.CDLL({str(needed)!r})"})
    trial(vllm, compile_library(top / "ops.so", CALLER, needed))


@needs_root
def test_it_loads_as_the_services_user(top, vllm):
    helper = compile_library(top / "private/libhelper.so", HELPER)
    built = compile_library(top / "ops.so", CALLER, helper)
    helper.parent.chmod(0o700)
    trial(vllm, built)
    with pytest.raises(FleetError, match="Permission denied"):
        trial(vllm, built, service(vllm.parent, python=SYSTEM_PYTHON, user="nobody"))
