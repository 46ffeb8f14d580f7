"""Runs fuzz targets, and prints a row for each. `make fuzz` builds them and calls this."""

import argparse
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.fuzz.seeds import SEEDS

LIMITS = ["-rss_limit_mb=1024", "-malloc_limit_mb=768", "-timeout=60", "-max_len=16384"]
QUICK = ["-seed=1", "-runs=1000", "-max_total_time=3"]
ROW = "{:14} {:>8} {:>8} {:>12} {:>7}  {}"


def seeded_corpus(program, is_fresh):
    """The corpus lies beside the program, and grows from run to run."""
    corpus = program.with_suffix(".quick" if is_fresh else ".corpus")
    if is_fresh:
        shutil.rmtree(corpus, ignore_errors=True)
    corpus.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        for index, seed in enumerate(SEEDS[program.name.removesuffix("_fuzz")](Path(scratch))):
            (corpus / f"seed-{index}").write_bytes(seed)
    return corpus


def processor_seconds(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def stop_after(pid, seconds):
    """libFuzzer's own limit is on the clock, which would shorten the search on a busy machine."""
    while not os.waitid(os.P_PID, pid, os.WEXITED | os.WNOHANG | os.WNOWAIT):
        if processor_seconds(pid) >= seconds:
            os.kill(pid, signal.SIGUSR1)
            return
        time.sleep(1)


def fuzz(program, corpus, seconds):
    """Whether nothing was found."""
    log = program.with_suffix(".log")
    flags = [] if seconds else QUICK
    command = [program, corpus, *LIMITS, *flags, f"-artifact_prefix={program}."]
    start = time.monotonic()
    with log.open("w") as out, tempfile.TemporaryDirectory() as scratch:
        process = subprocess.Popen([*command, "-print_final_stats=1"], stderr=out, cwd=scratch)
        if seconds:
            stop_after(process.pid, seconds)
        _, status, usage = os.wait4(process.pid, 0)
    said = log.read_text(errors="replace")
    figures = [
        f"{time.monotonic() - start:.0f}",
        f"{usage.ru_utime + usage.ru_stime:.0f}",
        *(["?", *re.findall(name, said)][-1] for name in (r"executed_units: (\d+)", r"cov: (\d+)")),
    ]
    finding = f"see {log}:\n{said[-6000:]}" if status else "none"
    print(ROW.format(program.name.removesuffix("_fuzz"), *figures, finding), flush=True)
    return status == 0


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", nargs="+", type=lambda path: Path(path).resolve())
    parser.add_argument("--seconds", type=int, help="of CPU time each; else a short seeded run")
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    options = parser.parse_args()
    corpora = {path: seeded_corpus(path, not options.seconds) for path in options.programs}
    print(ROW.format("target", "wall s", "CPU s", "executions", "edges", "findings"), flush=True)
    with ThreadPoolExecutor(options.jobs) as pool:
        passed = list(pool.map(lambda path: fuzz(path, corpora[path], options.seconds), corpora))
    return 0 if all(passed) else 1


sys.exit(main())
