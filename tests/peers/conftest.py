"""Starts the binary for the tests that need another project's program: Chromium, or the MCAP reader."""

import os
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]

Start = Callable[..., "subprocess.Popen[str]"]


@pytest.fixture
def start(tmp_path: Path) -> Iterator[Start]:
    """Runs the binary in a new folder, with the words of a line and then more arguments."""
    started: list[subprocess.Popen[str]] = []

    def run(line: str, *more: str | Path) -> "subprocess.Popen[str]":
        started.append(
            subprocess.Popen(
                [ROOT / "target/release/fovea-edge", *line.split(), *more],
                cwd=tmp_path,
                env={**os.environ, "XDG_CONFIG_HOME": str(tmp_path), "XDG_DATA_HOME": str(tmp_path)},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                text=True,
            )
        )
        return started[-1]

    yield run
    for process in started:
        process.kill()
        process.communicate()
