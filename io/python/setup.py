"""Builds the extension against a private copy of libduering, made by the repository's Makefile."""

import os
import re
import subprocess
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

ROOT = Path(__file__).resolve().parents[2]
HEADER = ROOT / "shm/include/duering.h"
PREBUILT = os.environ.get("DUERING_LIBRARY")  # set by `make python`
LIBRARY = PREBUILT or "build/libduering.a"


class BuildWithLibrary(build_ext):
    def run(self) -> None:
        if not PREBUILT:
            subprocess.run(["make", "BUILD=build", "SANITIZE=", LIBRARY], cwd=ROOT, check=True)
        super().run()


setup(
    version=re.findall(r'#define DUE_VERSION "(.+)"', HEADER.read_text())[0],
    cmdclass={"build_ext": BuildWithLibrary},
    ext_modules=[Extension(
        "duering._native",
        sources=sorted(map(str, Path("src").glob("*.c"))),
        depends=["src/extension.h", str(ROOT / LIBRARY)],
        include_dirs=[str(ROOT), str(HEADER.parent)],
        extra_objects=[str(ROOT / LIBRARY)],
        extra_compile_args=["-fvisibility=hidden", "-flto"],
        extra_link_args=["-flto", "-Wl,--exclude-libs,ALL"],
    )],
)
