"""The bundles and the model that the benchmark delivers."""

import json
import os
import random
import shutil
import struct
import sysconfig
import tempfile
from dataclasses import dataclass
from pathlib import Path

import yaml
from lab import cache, tiny_model
from lab.system import run
from patching.full_shape import KERNEL

from inferfleet.host.base.files import sha256_file

SOURCES, SOURCE_BYTES = 21, 50_000
LIBRARIES, LIBRARY_BYTES = 12, 200_000
HUGE_BYTES = 2_000_000_000
# What the compiler adds to a library's table.
CODE_BYTES = 15_000
PADDING = r'__asm__(".pushsection .rodata; .incbin \"TABLE\"; .popsection");'
ANSWER = """import socket

from . import {libraries}

SECONDS_TO_LOAD = 0.2
SECONDS_PER_TOKEN = 0


def answer(prompt):
    return f"Build {{kernel_000.BUILD}} of the engine on {{socket.gethostname()}}"
"""


@dataclass(frozen=True)
class Bundle:
    folder: Path
    build: int = 1
    """What a server that runs it answers."""

    @property
    def files(self) -> Path:
        return self.folder / "vllm"

    def hashes(self) -> dict[str, str]:
        return {path.name: sha256_file(path) for path in self.files.iterdir()}


def bundle(times: int = 1) -> Bundle:
    def make(folder: Path) -> None:
        files = Bundle(folder).files
        files.mkdir()
        libraries = [f"kernel_{number:03}" for number in range(LIBRARIES * times)]
        for name in libraries:
            _compile(files / f"{name}.so", build=1)
        (files / "answer.py").write_text(ANSWER.format(libraries=", ".join(libraries)))
        for number in range(1, SOURCES * times):
            (files / f"layer_{number:03}.py").write_text(_source(number))
        _describe(folder, required=True)

    return Bundle(cache.entry("bench-bundle", (times, Path(__file__).read_bytes()), make))


def with_one_new_library(original: Bundle, folder: Path) -> tuple[Bundle, int]:
    """A copy with a library that no host has seen, and that library's size."""
    changed = Bundle(shutil.copytree(original.folder, folder), random.randrange(2, 10**9))
    library = changed.files / "kernel_000.so"
    _compile(library, changed.build)
    return changed, library.stat().st_size


def huge_library(folder: Path) -> Bundle:
    """A library that loads, padded with zeros."""
    huge = Bundle(folder)
    huge.files.mkdir(parents=True)
    _compile(huge.files / "kernel_huge.so", build=1)
    os.truncate(huge.files / "kernel_huge.so", HUGE_BYTES)
    _describe(folder, required=False)
    return huge


def huge_model(folder: Path) -> Path:
    """Returns its one shard, of zeros."""
    shard = shutil.copytree(tiny_model.folder(), folder) / "model.safetensors"
    tensor = {"dtype": "F16", "shape": [HUGE_BYTES // 2], "data_offsets": [0, HUGE_BYTES]}
    header = json.dumps({"model.embed_tokens.weight": tensor}).encode()
    shard.write_bytes(struct.pack("<Q", len(header)) + header)
    os.truncate(shard, shard.stat().st_size + HUGE_BYTES)
    return shard


def _source(seed: int) -> str:
    numbers, text = random.Random(seed), ""
    while len(text) < SOURCE_BYTES:
        text += f"def scale_{numbers.getrandbits(48):x}(value):\n    return value * {numbers.random()}\n\n\n"
    return text


def _compile(library: Path, build: int) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        table, source = Path(scratch, "table"), Path(scratch, "kernel.c")
        # Random, so that SSH cannot compress it away.
        table.write_bytes(random.Random(f"{library.name} {build}").randbytes(LIBRARY_BYTES - CODE_BYTES))
        source.write_text(
            KERNEL.replace("NAME", library.stem).replace("NUMBER", str(build)) + PADDING.replace("TABLE", str(table))
        )
        run("cc", "-shared", "-fPIC", "-I", sysconfig.get_path("include"), "-o", library, source)


def _describe(folder: Path, required: bool) -> None:
    files = Bundle(folder).files
    steps = [
        *({"copy": f"vllm/{path.name}", "to": "vllm/"} for path in sorted(files.glob("*.py"))),
        *({"library": f"vllm/{path.name}", "to": "vllm/", "required": required} for path in sorted(files.glob("*.so"))),
    ]
    (folder / "bundle.yml").write_text(yaml.safe_dump({"description": "For the benchmark", "steps": steps}))
