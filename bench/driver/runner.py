"""Runs one benchmark program in directories of its own, and leaves nothing of it behind."""

import contextlib
import json
import os
import shlex
import signal
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from . import host
from .plan import Case, megabytes
from .results import Outcome

TIME_LIMIT_S = 120


@dataclass
class Runner:
    build: Path
    cpus: host.Cpus
    wrap: str
    verbose: bool

    def run(self, case: Case, seed: int) -> Outcome:
        # The scratch directory is in the build tree because journals must be on a real disk.
        with (
            tempfile.TemporaryDirectory(prefix="duering-bench.", dir="/dev/shm") as shared,
            tempfile.TemporaryDirectory(prefix="scratch.", dir=self.build / "bench") as scratch,
        ):
            environment = os.environ | {
                "DUERING_DIR": shared,
                "DUERING_NAME": "default",
                "GLIBC_TUNABLES": "glibc.malloc.hugetlb=1",
            }
            try:
                return self._execute(self._command(case, seed, scratch), environment)
            finally:
                self._destroy_instance(Path(shared), environment)

    def _command(self, case: Case, seed: int, scratch: str) -> list[str]:
        settings = {
            "seed": seed,
            "reader_cpu": self.cpus.reader,
            "daemon_cpu": self.cpus.daemon,
            "sender_cpu": self.cpus.sender,
            "hugepages": int(host.free_hugepage_megabytes() >= megabytes(case)),
            "duering": self.build / "duering",
            "scratch": scratch,
        } | case.settings
        program = str(self.build / "bench" / case.program)
        pairs = [f"{name}={value}" for name, value in settings.items()]
        return [*shlex.split(self.wrap), program, case.workload, *pairs]

    def _execute(self, command: list[str], environment: dict[str, str]) -> Outcome:
        if self.verbose:
            print(shlex.join(command), file=sys.stderr)
        with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as messages:
            process = subprocess.Popen(
                command, env=environment, stdout=output, stderr=messages, start_new_session=True
            )
            try:
                status = process.wait(TIME_LIMIT_S)
            except subprocess.TimeoutExpired:
                return f"not finished after {TIME_LIMIT_S} s"
            finally:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
                process.wait()
            output.seek(0)
            messages.seek(0)
            said = messages.read()
            if self.verbose:
                print(said, end="", file=sys.stderr)
            if status != 0:
                return f"exit status {status}: " + " / ".join(said.splitlines()[-2:])
            figures: Outcome = json.loads(output.read().splitlines()[-1])
            return figures

    def _destroy_instance(self, shared: Path, environment: dict[str, str]) -> None:
        """The segment may live on a hugetlbfs mount. A killed daemon holds its lock a moment."""
        command = [str(self.build / "duering"), "destroy", "--force"]
        for _ in range(200):
            if not os.path.lexists(shared / "duering.default" / "segment"):
                return
            if subprocess.run(command, env=environment, capture_output=True).returncode != 0:
                time.sleep(0.02)
        print(f"Could not destroy the instance in {shared}.", file=sys.stderr)
