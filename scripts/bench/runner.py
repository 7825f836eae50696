"""Timing whole processes in turn, and printing their ratios as a Markdown table."""

import os
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import chdir
from pathlib import Path

from bench import (
    byte_jobs,
    everyday_jobs,
    growth_jobs,
    index_jobs,
    ledger_jobs,
    signature_jobs,
    source_jobs,
)
from bench.job import Job, Peer, Size, shell

SLOW = 5.0
"""A peer that takes more seconds than this is run once."""
VERY_SLOW = 20.0
"""So is a command of ours that takes more than this."""

SETUPS = {
    "build job": (everyday_jobs.ci_step,),
    "release day": (everyday_jobs.release_day,),
    "watch HTML": (index_jobs.watch, "html"),
    "watch JSON": (index_jobs.watch, "json"),
    "far history": (index_jobs.history,),
    "collect matrix": (byte_jobs.collect, "matrix", {"sha256sum": 2.5}),
    "collect big": (
        byte_jobs.collect,
        "big",
        {"sha256sum": 5, "rhash": 1.7, "openssl": 1.7, "limit": 0.8},
    ),
    "collect many": (byte_jobs.collect, "many", {"sha256sum": 1}),
    "collect far run": (byte_jobs.collect_run,),
    "collect 20 wheels": (byte_jobs.collect_wheels,),
    "collect numpy": (byte_jobs.collect_numpy,),
    "collect a 2 GB member": (byte_jobs.collect_huge_member,),
    "check big": (byte_jobs.check, "near", "big", 2, None),
    "check far big": (byte_jobs.check, "far", "big", 2, None),
    "check far matrix": (byte_jobs.check, "far", "matrix", 1.2, 15),
    "check far small": (byte_jobs.check, "far", "small", 1, None),
    "check far conda": (source_jobs.against_a_base_url, "conda"),
    "check far npm": (source_jobs.against_a_base_url, "npm"),
    "check far S3": (source_jobs.against_a_base_url, "S3"),
    "channel of 200,000": (source_jobs.large_channel,),
    "verify matrix": (byte_jobs.verify, "matrix", None),
    "verify big": (byte_jobs.verify, "big", 5),
    "diff": (byte_jobs.diff,),
    "import 100,000": (ledger_jobs.import_listing, 100_000),
    "import 1,000,000": (ledger_jobs.import_listing, 1_000_000),
    "release of 20": (ledger_jobs.on_a_release, 20),
    "release of 1,000": (ledger_jobs.on_a_release, 1000),
    "attested 20": (signature_jobs.attested, 20),
    "attested 500": (signature_jobs.attested, 500),
    "commit of 3": (signature_jobs.one_commit, 3),
    "commit of 100": (signature_jobs.one_commit, 100),
    "million": (ledger_jobs.on_a_million,),
    "aged": (growth_jobs.aged,),
    "two numpy releases": (growth_jobs.numpy,),
    "15,000 members": (growth_jobs.wide_wheels,),
    "export 100,000": (growth_jobs.export_many,),
}


def run_all(work: Path, only: list[str], runs: int) -> int:
    """A missed target is marked in the table. Only work that was not done is a failure."""
    os.environ.update(
        LEDGER_KEY_PASSWORD="", no_proxy="127.0.0.1", GIT_CEILING_DIRECTORIES=str(work)
    )
    for name in ("LEDGER_DB", "GITHUB_ACTIONS", "PYTHONDONTWRITEBYTECODE"):
        os.environ.pop(name, None)
    print("| job | CLI s | API s | MB | speed beside its peers (target) |\n" + "| --- " * 5 + "|")
    sizes = []
    for name, (setup, *arguments) in SETUPS.items():
        if only and not any(word in name for word in only):
            continue
        with (
            tempfile.TemporaryDirectory(dir=work) as folder,
            chdir(folder),
            setup(work, *arguments) as jobs,
        ):
            for job in jobs if isinstance(jobs, list) else [jobs]:
                if isinstance(job, Size):
                    sizes.append(_size_row(job))
                else:
                    print(_row(job, runs), flush=True)
    if sizes:
        print("\n| what | KB on disk | at most |", "| --- " * 3 + "|", *sizes, sep="\n")
    return 0


def _size_row(size: Size) -> str:
    target = "" if size.target is None else f"{size.target // 1000:,}"
    if size.target and size.size > size.target:
        target = f"**{target}, missed**"
    return f"| {size.name} | {size.size / 1000:,.0f} | {target} |"


def _time(job: Job, command: str) -> tuple[float, float, str]:
    """Seconds, peak megabytes and output. GNU time keeps this process's memory out of the count."""
    shell(job.reset)
    os.sync()
    time.sleep(job.rest)
    started = time.perf_counter()
    done = subprocess.run(
        ["time", "--format=%M", "--output=peak", "sh", "-c", command],
        env=os.environ | job.environment,
        stdout=subprocess.PIPE,
        text=True,
        errors="replace",
    )
    seconds = time.perf_counter() - started
    if done.returncode:
        sys.exit(f"{job.name}: {command} exited {done.returncode}\n{done.stdout[-2000:]}")
    return seconds, int(Path("peak").read_text()) * 1024 / 10**6, done.stdout


def _row(job: Job, runs: int) -> str:
    api = job.api and f"python -c {shlex.quote(f'import ledger; assert {job.api}')}"
    ours = [job.cli, *([api] if api else [])]
    times: dict[str, list[float]] = {c: [] for c in (*ours, *(p.command for p in job.peers))}
    peak = 0.0
    _time(job, job.cli)  # Fills the page cache for everyone.
    for _ in range(runs):
        for command, taken in times.items():
            if taken and taken[0] > (VERY_SLOW if command == job.cli else SLOW):
                continue
            seconds, megabytes, output = _time(job, command)
            taken.append(seconds)
            if command in ours:
                peak = max(peak, megabytes)
                if not (job.proof(output) and (output or command == api)):
                    sys.exit(f"{job.name}: {command} did not do the work")
    median = {command: statistics.median(taken) for command, taken in times.items()}
    cells = (
        job.name,
        f"{median[job.cli]:.2f}",
        f"{median[api]:.2f}" if api else "",
        f"{peak:.0f}" if peak <= job.memory_limit else f"**{peak:.0f}**",
        "; ".join(_ratio(each, median[each.command] / median[job.cli]) for each in job.peers),
    )
    return f"| {' | '.join(cells)} |"


def _ratio(peer: Peer, ratio: float) -> str:
    text = f"{ratio:.3g}\N{MULTIPLICATION SIGN} {peer.name}"
    if peer.target is None:
        return text
    return (
        f"{text} ({peer.target:.3g})"
        if ratio >= peer.target
        else f"**{text} ({peer.target:.3g}, missed)**"
    )
