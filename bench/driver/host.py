"""The machine under the benchmark: its CPUs, its description, and hugepages for one run."""

import contextlib
import os
import platform
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

POOL = Path("/sys/kernel/mm/hugepages/hugepages-2048kB")
PAGE_MEGABYTES = 2


class Cpus(NamedTuple):
    reader: int
    daemon: int
    sender: int


def choose_cpus(text: str | None) -> Cpus:
    if text is None:
        usable = sorted(os.sched_getaffinity(0))
        reader, daemon = (usable * 2)[-2:]
        return Cpus(reader, daemon, usable[-3] if len(usable) > 2 else reader)
    cpus = [int(cpu) for cpu in text.split(",")]
    if len(cpus) not in (2, 3) or min(cpus) < 0:
        raise ValueError("give two or three CPU numbers")
    return Cpus(*(cpus + cpus)[:3])


def describe(cpus: Cpus) -> dict[str, str | int]:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return {
        "processor": model[1] if model else platform.machine(),
        "cpus": os.cpu_count() or 0,
        "kernel": platform.release(),
        "reader_cpu": cpus.reader,
        "daemon_cpu": cpus.daemon,
    }


def free_hugepage_megabytes() -> int:
    free = POOL / "free_hugepages"
    return int(free.read_text()) * PAGE_MEGABYTES if free.exists() else 0


@contextlib.contextmanager
def reserved_hugepages(megabytes: int) -> Iterator[None]:
    """Adds pages to the pool and mounts them. Each step is undone, also after an interrupt."""
    pool = POOL / "nr_hugepages"
    before = int(pool.read_text())
    with contextlib.ExitStack() as undo:
        undo.callback(pool.write_text, str(before))
        pool.write_text(str(before + megabytes // PAGE_MEGABYTES + 1))
        if free_hugepage_megabytes() < megabytes:
            sys.exit(f"Only {free_hugepage_megabytes()} of {megabytes} MiB of hugepages are free.")
        mount = tempfile.mkdtemp(prefix="duering-bench-hugepages.")
        undo.callback(os.rmdir, mount)
        subprocess.run(["mount", "-t", "hugetlbfs", "-o", "pagesize=2M", "none", mount], check=True)
        undo.callback(lambda: subprocess.run(["umount", "--lazy", mount], check=True))
        yield
