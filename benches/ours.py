"""Times the fovea-edge binary, as its users run it."""

import json
import resource
import subprocess
import time
from pathlib import Path
from typing import Any

BINARY = "target/release/fovea-edge"


def lines(*arguments: object, device: str | None = "cpu", threads: int = 1) -> list[dict[str, Any]]:
    command = [
        BINARY,
        *map(str, arguments),
        "--json",
        "--threads",
        str(threads),
        *(["--device", device] if device else []),
    ]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        raise SystemExit(f"{' '.join(command)} failed: {done.stderr}")
    return [json.loads(line) for line in done.stdout.splitlines()]


def bench(work: str, *flags: str, device: str | None = "cpu", threads: int = 1) -> float:
    """The median in milliseconds or, for tracking, the mean, so that the occasional full glimpse counts."""
    [line] = lines("bench", work, "--seconds", 0.1, *flags, device=device, threads=threads)
    return float(line["mean_ms" if work.startswith("track") else "median_ms"])


def locate(photo: Path, *flags: object, device: str = "cpu") -> float:
    """The milliseconds that decoding and searching take."""
    return float(lines("locate", photo, "--target", "animal", *flags, device=device)[0]["ms"])


def whole_run(*arguments: object) -> float:
    """Milliseconds from the start of the process to its exit."""
    started = time.perf_counter()
    lines(*arguments, "--target", "animal")
    return 1e3 * (time.perf_counter() - started)


def processor_time(*arguments: object) -> float:
    """The milliseconds of all threads of the process, for each line that it prints."""

    def spent() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    before = spent()
    count = len(lines(*arguments, "--target", "animal"))
    return 1e3 * (spent() - before) / count


def peak_megabytes(*arguments: object) -> float:
    """Read from /proc as frames come, since getrusage would count this script's own memory at the fork."""
    command = [BINARY, *map(str, arguments), "--target", "animal", "--json", "--device", "cpu"]
    peak = 0.0
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        for _ in process.stdout or []:
            status = Path(f"/proc/{process.pid}/status").read_text().splitlines()
            peak = max([peak, *(int(line.split()[1]) * 1024 / 1e6 for line in status if line.startswith("VmHWM"))])
    if process.returncode:
        raise SystemExit(f"{' '.join(command)} failed")
    return peak
