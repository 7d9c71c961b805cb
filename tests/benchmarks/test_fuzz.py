import shutil
import subprocess
import sys

from benchmarks.fuzz.__main__ import TARGETS
from benchmarks.fuzz.harness import Mutant, Target
from benchmarks.fuzz.mutations import in_bytes
from tests.conftest import missing
from tests.sites import ROOT

if sys.platform != "linux":
    missing("Linux")

# Its parent is small and has no threads, as the benchmark's is.
PLANTED = """
import ctypes, subprocess, sys
from benchmarks.fuzz.harness import *

def feed(name, data):
    exec(data)
    return "result" + data.decode()[:1].strip("#")

faults = [fault.encode() for fault in sys.argv[1:]]
for fault in faults:
    caps = Caps(megabytes=200, cpu_seconds=0.5 if b"while" in fault else 60)
    mutants = iter([fault, b"#"])
    target = Target({"seed": b"#"}, lambda *_: Mutant(next(mutants), is_evident=True), feed)
    print(*(outcome.kind for _, _, outcome in fuzz(target, ["1", "2"], caps)))
"""
FAULTS = {
    "#": "accepted",
    "raise RefusalError('Save it again.')": "refused",
    "raise RefusalError('It stopped on an unexpected KeyError.')": "unclear",
    "pass": "wrong",
    "{}[0]": "exception",
    "ctypes.string_at(0)": "crash",
    "while True: pass": "hang",
    "subprocess.run([sys.executable, '-c', 'while True: pass'])": "hang",
    "b'x' * 300_000_000": "memory",
    "bytes(2**60)": "memory",
}


def python(*arguments):
    command = [sys.executable, *arguments]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=900)


def test_the_harness_catches_each_planted_fault_and_goes_on():
    lines = python("-c", PLANTED, *FAULTS).stdout.splitlines()
    assert lines == [f"{kind} accepted" for kind in FAULTS.values()]


def test_a_mutant_depends_on_its_key_alone():
    seeds = {"a": bytes(range(256)), "b": b"other" * 50}
    target = Target(seeds, lambda random, _, data: Mutant(in_bytes(random, data)), str)
    first, again = ([target.mutant(str(key)) for key in range(50)] for _ in range(2))
    assert first == again
    assert len(set(first)) > 40


def test_damaged_files_of_every_kind_are_accepted_or_clearly_refused():
    if not shutil.which("node"):
        missing("Node")
    run = python("-m", "benchmarks.fuzz", "--scale", "0.015")
    assert run.returncode == 0, run.stderr[-5000:]
    rows = [line.replace(",", "").split(" | ") for line in run.stdout.strip().splitlines()[2:]]
    assert [row[0] for row in rows] == [f"| {name}" for name in TARGETS]
    inputs, accepted, refused = ([int(row[at]) for row in rows] for at in (1, 2, 3))
    assert min(inputs) > 0
    assert min(sum(accepted), sum(refused)) > 20
