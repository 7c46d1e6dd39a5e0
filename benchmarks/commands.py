"""Every command, its Python function, and the command again once it has finished."""

import shutil
import statistics
import sys
from collections.abc import Iterator
from pathlib import Path

import cohorts
from measuring import COMMAND, Bench, cost_of, real
from serving import first_answer
from table import Row

from keras_ad.files import read_json
from keras_ad.runs.folder import RunFolder

MOST_SECONDS_FOR_HELP, MOST_SECONDS_AGAIN, MOST_SECONDS_FOR_TABLES = 0.3, 3, 60
# `manifest` lists its sources each time, and `report` is there to write a page anew.
KEEP_NO_WORK = ("manifest", "report")


class Call:
    """One piece of work, as a command line and as a line of Python."""

    def __init__(self, name: str, *inputs: Path, **options: Path | int | bool) -> None:
        self.name, self.inputs, self.options = name, list(map(str, inputs)), options

    @property
    def title(self) -> str:
        flags = [f"--{key}" for key, value in self.options.items() if value is True]
        return f"`{' '.join([self.name, *flags])}`"

    def command(self) -> list[object]:
        options = (
            f"--{key}" if value is True else f"--{key}={value}"
            for key, value in self.options.items()
        )
        return [COMMAND, self.name, *self.inputs, *options]

    def function(self) -> list[object]:
        arguments = [repr(self.inputs)] if self.name == "report" else list(map(repr, self.inputs))
        for key, value in self.options.items():
            text = repr(str(value) if isinstance(value, Path) else value)
            is_config = key == "config"
            arguments += [f"settings=k.load_settings({text})" if is_config else f"{key}={text}"]
        return [
            sys.executable,
            "-c",
            f"import keras_ad as k; k.{self.name}({', '.join(arguments)})",
        ]


def pipeline(cohort: Path, config: Path, out: Path) -> list[Call]:
    prepared, run, model = out / "preprocessed" / "manifest.csv", out / "train", out / "model"
    return [
        Call("manifest", cohort, out=out / "manifest.csv"),
        Call("preprocess", out / "manifest.csv", out=prepared.parent),
        Call("train", prepared, out=run, config=config),
        Call("run", cohort, out=out / "run", config=config),
        Call("report", run, out / "run", out=out / "comparison"),
        Call("explain", run),
        Call("audit", run, quick=True),
        Call("tune", prepared, out=out / "search", config=config),
        Call("export", run, out=model),
        Call("predict", model, prepared, out=out / "predictions.csv"),
    ]


def both_ways(commands: list[Call], functions: list[Call], given: str) -> Iterator[Row]:
    again = {}
    for call, twin in zip(commands, functions, strict=True):
        command, function = cost_of(*call.command()), cost_of(*twin.function())
        yield Row(call.title, given, f"{command}; from Python {function.seconds:.3g} s")
        if call.name not in KEEP_NO_WORK:
            again[call.title] = cost_of(*call.command()).seconds
    yield Row(
        "Finished steps, run again",
        given,
        ", ".join(f"{title} {seconds:.1f} s" for title, seconds in again.items()),
        target=f"{MOST_SECONDS_AGAIN} s each",
        met=max(again.values()) <= MOST_SECONDS_AGAIN,
    )


def cohort_and_config(work: Path, people: int) -> tuple[Path, Path]:
    cohort, config = cohorts.blocks(work / "cohort", people), work / "settings.toml"
    config.write_text(f"{cohorts.REDUCED}training.epochs = 3\nsearch.refine = false")
    return cohort, config


def every_command(work: Path, people: int) -> Iterator[Row]:
    cohort, config = cohort_and_config(work, people)
    outs, given = (work / "command", work / "function"), f"{people} people"
    yield from both_ways(*(pipeline(cohort, config, out) for out in outs), given)
    served, called = (Call("serve", out / "model", cases=out / "cases", port=0) for out in outs)
    scan = cohort.with_name("P0.nii")
    command, function = first_answer(served.command(), scan), first_answer(called.function(), scan)
    ours = f"{command}; from Python {function.seconds:.3g} s"
    yield Row("`serve`, from its start to one answer", given, ours)


def small(bench: Bench) -> Iterator[Row]:
    seconds = statistics.median(cost_of(COMMAND, "--help").seconds for _ in range(9))
    met = seconds <= MOST_SECONDS_FOR_HELP
    yield Row("`--help`", "", f"{seconds:.2f} s", target=f"{MOST_SECONDS_FOR_HELP} s", met=met)
    yield from every_command(bench.work, 42)


def large(bench: Bench) -> Iterator[Row]:
    yield from every_command(bench.work, 42 if bench.toy else 420)


def audit(bench: Bench) -> Iterator[Row]:
    for people in [42] if bench.toy else [42, 420]:
        cohort, config = cohort_and_config(work := bench.work / str(people), people)
        cost_of(*Call("train", cohort, out=work / "command", config=config).command())
        shutil.copytree(work / "command", work / "function")
        calls = ([Call("audit", work / way)] for way in ("command", "function"))
        yield from both_ways(*calls, f"{people} people")


def demo(bench: Bench) -> Iterator[Row]:
    calls = ([Call("demo", out=bench.work / way)] for way in ("command", "function"))
    yield from both_ways(*calls, "40 invented heads")


def tables(bench: Bench) -> Iterator[Row]:
    table, run = real("oasis-tables/oasis_cross-sectional.csv"), RunFolder(bench.work / "run")
    cost = cost_of(COMMAND, "run", table, "--out", run.path, *["--epochs=2"] * bench.toy)
    metrics, folds = read_json(run.metrics), run.read_config().settings.split.folds
    epochs = sum(run.fold(1 + fold).epochs_done() for fold in range(folds))
    yield Row(
        f"`run` on a table: {folds} folds, default settings",
        f"OASIS-1, {sum(metrics['people'].values())} people, {epochs} epochs in all",
        f"{cost}, AUC {metrics['model']['auc']['mean']:.3f}",
        target=f"{MOST_SECONDS_FOR_TABLES} s",
        met=cost.seconds <= MOST_SECONDS_FOR_TABLES,
    )
