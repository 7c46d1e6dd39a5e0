"""Kill each long command and fill its disk, run it again, and compare with an unbroken run.

    python benchmarks/faults.py [--rounds N] [--seed S] [--jobs N] [COMMAND...]

In a round, one output folder meets SIGKILL, Ctrl-C and a full disk in a random order, each once a
random share of its files and epochs is there. The disk is a tmpfs in a mount namespace of this
script's own, which needs Linux and `unshare`; with --no-full-disk it needs neither.
"""

import argparse
import os
import random
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import Any

import pandas as pd
import psutil
import tomli_w

from keras_ad.files import file_hash, read_json
from keras_ad.imaging.synthetic import write_cohort

KERAS_AD = Path(sys.executable).with_name("keras-ad")
IN_NAMESPACE = "KERAS_AD_FAULTS_IN_NAMESPACE"
SETTINGS = {
    "preprocess": {"size": "reduced"},
    "regions": {"shape": [8, 8, 8]},
    "network": {"width": 16, "depth": 1, "heads": 2, "mlp_width": 32},
    "split": {"folds": 2},
    "training": {"epochs": 30, "least_epochs": 20, "patience": 4, "learning_rate": 3e-3},
    "search": {"share": 0.5, "refine": False, "factor": 31},
}
# Each is called in the folder of its outputs. In ../trained is a finished run, and ./run is a copy.
COMMANDS = {
    "train": "train ../mni/manifest.csv --out out --config ../tiny.toml",
    "preprocess": "preprocess ../native/manifest.csv --out out --config ../tiny.toml",
    "run": "run ../mni/manifest.csv --out out --config ../tiny.toml",
    "tune": "tune ../mni/manifest.csv --out out --config ../tiny.toml --inputs clinical",
    "explain": "explain run",
    "audit": "audit run",
    "export": "export ../trained --out out",
    "predict": "predict ../trained ../mni/manifest.csv --out p.csv",
}
SIGKILL, CTRL_C, FULL_DISK = "SIGKILL", "Ctrl-C", "full disk"
STATUS = {SIGKILL: -signal.SIGKILL, CTRL_C: 130, FULL_DISK: 2}
# These hold times, dates or energy, so only their presence is compared.
VARYING = ("*.html", "*.pdf", "*.md", "*.keras", "*.pb", "energy.json", "export.json", "events.*")
VARYING += (".trained", ".tuned", ".preprocessed", ".manifest-hash")
VARYING += (".explanation", ".audited", ".predicted")
SECONDS_FOR_WORKERS_TO_END = 10


def files(folder: Path) -> list[Path]:
    return [Path(parent, name) for parent, _, names in os.walk(folder) for name in names]


def work_done(folder: Path) -> set[tuple[Any, ...]]:
    """Each finished scan and epoch, with a time that would change if it were done again."""
    done: set[tuple[Any, ...]] = set()
    for file in files(folder):
        with suppress(FileNotFoundError):
            if file.name == "history.json":
                done |= {(file, epoch["epoch"], epoch["seconds"]) for epoch in read_json(file)}
            elif file.name == "result.json":
                done.add((file, file.stat().st_mtime_ns))
    return done


def progress(folder: Path) -> int:
    return len(files(folder)) + len(work_done(folder))


def timeless(value: Any) -> Any:
    if isinstance(value, dict):
        return {k: timeless(v) for k, v in value.items() if k not in ("seconds", "energy")}
    return list(map(timeless, value)) if isinstance(value, list) else value


def content(file: Path) -> Any:
    if any(map(file.match, VARYING)):
        return None
    if file.name == "trials.csv":
        return pd.read_csv(file).drop(columns="seconds").to_csv()
    return timeless(read_json(file)) if file.suffix == ".json" else file_hash(file)


class Command:
    def __init__(self, name: str, folder: Path, jobs: int) -> None:
        self.name, self.folder = name, folder
        self.words = [*COMMANDS[name].split(), *[f"--jobs={jobs}"] * (name != "export")]

    def clear(self) -> None:
        for path in self.folder.iterdir():
            shutil.rmtree(path) if path.is_dir() else path.unlink()
        if self.words[1] == "run":
            shutil.copytree(self.folder.with_name("trained"), self.folder / "run")

    def finish(self) -> dict[str, Any]:
        ended = subprocess.run(
            [KERAS_AD, *self.words], cwd=self.folder, capture_output=True, text=True
        )
        if ended.returncode not in (0, 1) or "Traceback" in ended.stderr:
            sys.exit(f"{self.name} ended with status {ended.returncode}:\n{ended.stderr}")
        found = {str(file.relative_to(self.folder)): content(file) for file in files(self.folder)}
        return found | {"the exit status": ended.returncode}

    def break_off(self, fault: str, moment: int) -> tuple[bool, list[str]]:
        """Whether the fault came in time to stop the command, and what was wrong with its end."""
        moment = max(moment, progress(self.folder) + 1)  # Not before the command has begun.
        with TemporaryFile("w+") as log:
            command = psutil.Popen(
                [KERAS_AD, *self.words], cwd=self.folder, stdout=log, stderr=log, process_group=0
            )
            while command.poll() is None and progress(self.folder) < moment:
                time.sleep(0.05)
            if command.poll() is not None:
                return False, []
            workers = command.children(recursive=True)
            self._inflict(fault, command)
            status = command.wait()
            _, left = psutil.wait_procs(workers, SECONDS_FOR_WORKERS_TO_END)
            left = [worker for worker in left if worker.status() != psutil.STATUS_ZOMBIE]
            for worker in left:
                worker.kill()
            log.seek(0)
            said = log.read()
        problems = [f"{len(left)} workers were left"] * bool(left)
        if status not in (0, STATUS[fault]) or "Traceback" in said:
            problems.append(f"it ended with status {status}:\n{said[-2000:]}")
        return status != 0, [f"After {fault} at {moment}, {problem}" for problem in problems]

    def _inflict(self, fault: str, command: psutil.Popen) -> None:
        if fault == SIGKILL:
            command.kill()  # Not its workers, which must notice.
        elif fault == CTRL_C:
            os.killpg(command.pid, signal.SIGINT)
        else:
            with TemporaryFile(dir=self.folder, buffering=0) as filler:
                while command.poll() is None:
                    with suppress(OSError):
                        filler.write(bytes(shutil.disk_usage(self.folder).free))
                    time.sleep(0.05)


def try_out(command: Command, faults: list[str], rounds: int, seed: int) -> Iterator[str]:
    """Yields what went wrong, and prints the row of the table."""
    randomness, hits = random.Random(f"{command.name} {seed}"), dict.fromkeys(faults, 0)
    command.clear()
    first, unbroken = progress(command.folder), command.finish()
    last, same, lost = progress(command.folder), 0, 0
    if command.name == "train":
        shutil.copytree(command.folder / "out", command.folder.with_name("trained"))
    for _ in range(rounds):
        command.clear()
        moments, done = sorted(randomness.choices(range(first + 1, last), k=len(faults))), set()
        for fault, moment in zip(randomness.sample(faults, len(faults)), moments, strict=True):
            hit, problems = command.break_off(fault, moment)
            hits[fault] += hit
            done |= work_done(command.folder)
            yield from problems
        ended = command.finish()
        differing = [
            name for name in ended | unbroken if ended.get(name, 0) != unbroken.get(name, 0)
        ]
        yield from (f"{name} differs from the unbroken run's" for name in differing)
        same += not differing
        again = done - work_done(command.folder)
        lost += len(again)
        if len(again) > len(faults):
            yield f"{len(again)} finished scans or epochs were done again"
    cells = [command.name, *hits.values(), f"{same} of {rounds}", lost]
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("commands", nargs="*", metavar="COMMAND", help=", ".join(COMMANDS))
    parser.add_argument("--rounds", type=int, default=1)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--no-full-disk", action="store_true")
    given = parser.parse_args()
    if unknown := set(given.commands) - set(COMMANDS):
        parser.error(f"there is no command {unknown.pop()}")
    faults = [SIGKILL, CTRL_C] if given.no_full_disk else list(STATUS)
    if FULL_DISK in faults and IN_NAMESPACE not in os.environ:
        words = ["unshare", "--map-root-user", "--mount", sys.executable, *sys.argv]
        os.execvpe("unshare", words, os.environ | {IN_NAMESPACE: "1"})

    print("| Command |", " | ".join(faults), "| Same result | Finished work done again |")
    print("|---" + "|--:" * (len(faults) + 2) + "|")
    problems = 0
    with TemporaryDirectory() as scratch:
        inputs, outputs = Path(scratch), Path(scratch, "outputs")
        (inputs / "tiny.toml").write_text(tomli_w.dumps(SETTINGS))
        write_cohort(inputs / "mni", people=24, space="mni", voxel_mm=4)
        if "preprocess" in (given.commands or COMMANDS):
            write_cohort(inputs / "native", people=3)
        outputs.mkdir()
        if FULL_DISK in faults:
            subprocess.run(["mount", "-t", "tmpfs", "-o", "size=64m", "tmpfs", outputs], check=True)
        try:
            for name in filter((given.commands or COMMANDS).__contains__, COMMANDS):
                command = Command(name, outputs, given.jobs)
                if "--config" not in command.words and not (inputs / "trained").exists():
                    training = COMMANDS["train"].replace("--out out", "--out ../trained").split()
                    subprocess.run([KERAS_AD, *training], cwd=outputs, capture_output=True)
                for problem in try_out(command, faults, given.rounds, given.seed):
                    problems += 1
                    print(f"{name}: {problem}", file=sys.stderr, flush=True)
        finally:
            if FULL_DISK in faults:
                subprocess.run(["umount", "--lazy", outputs], check=True)
    sys.exit(bool(problems))


if __name__ == "__main__":
    main()
