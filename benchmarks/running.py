"""Starts the programs that are measured."""

import json
import subprocess
import sys
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
FACESTREAM = Path(sys.executable).with_name("facestream")
PEERS = [ROOT / ".venv-peers/bin/python", ROOT / "benchmarks/peers.py"]


def peers(job: str, *arguments):
    command = [*PEERS, job, *arguments]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


def seconds(work, *arguments) -> float:
    started = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - started


def facestream(*arguments) -> None:
    subprocess.run([FACESTREAM, *map(str, arguments)], capture_output=True, check=True)
