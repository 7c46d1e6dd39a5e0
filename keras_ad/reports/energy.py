"""Energy and CO2 as tables, a figure and sentences. Each figure says where it came from."""

from collections.abc import Mapping
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from keras_ad.errors import InputError
from keras_ad.reports.cells import number
from keras_ad.reports.exhibits import ResultFigure
from keras_ad.reports.figures import COLOURS
from keras_ad.reports.tables import ResultTable
from keras_ad.runs.energy import FoldEnergy, energy_summary, read_energy
from keras_ad.runs.finished import FinishedRun

Runs = Mapping[str, FinishedRun]

TITLES = {"cpu": "CPU", "gpu": "GPU", "ram": "RAM", "total": "Total"}
SHARED = "Each fold counts only its share of the machine."


def energy_table(runs: Runs, carbon_intensity: float) -> ResultTable:
    """SMMT's Table V, with the reduction of the last run against the first.

    Raises:
        InputError: If the energy of a fold is not known.
    """
    sums = {name: _whole(name, run, carbon_intensity) for name, run in runs.items()}
    first, last = (list(sums.values())[end] for end in (0, -1))
    rows = [
        {"Component": title}
        | {name: _amount(each["kwh"][part], "kWh", each, part) for name, each in sums.items()}
        | {"Reduction (%)": _reduction(first["kwh"][part], last["kwh"][part])}
        for part, title in TITLES.items()
    ]
    rows.append(
        {"Component": "CO2"}
        | {name: f"{_digits(each['co2_kg'])} kg (estimated)" for name, each in sums.items()}
        | {"Reduction (%)": _reduction(first["co2_kg"], last["co2_kg"])}
    )
    extents = " ".join(f"{name}: {extent(each)}." for name, each in sums.items())
    note = f"{extents} CO2 at {carbon_intensity:g} kg/kWh. {SHARED}"
    note += " The sums include compiling the network, which is most of a short run."
    if all(each["sources"]["total"] == "estimated" for each in sums.values()):
        note += " No sensor was read: these estimates are proportional to CPU time."
    if first["methods"] != last["methods"]:
        note += " The runs were metered on different hardware, which affects the reduction."
    return ResultTable("energy", "Energy by component", rows, note)


def energy_figure(runs: Runs) -> ResultFigure:
    """SMMT's Figure 6: each run's energy in each epoch, as a mean over its folds.

    Raises:
        InputError: If the energy of a fold is not known.
    """
    figure = Figure(figsize=(6.4, 3.8), layout="constrained")
    axes = figure.subplots()
    for (name, run), colour in zip(runs.items(), cycle(COLOURS), strict=False):
        source = _whole(name, run, carbon_intensity=0)["sources"]["total"]
        means = 1000 * _kwh_by_epoch(run).mean()
        axes.plot(means.index + 1, means, marker=".", label=f"{name} ({source})", color=colour)
    axes.set(xlabel="Epoch", ylabel="Energy (Wh)", yscale="log")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    note = (
        "CPU, GPU and RAM together, as a mean over the folds that reached the epoch. The first "
        f"epoch may include compiling the network. {SHARED}"
    )
    if any(run.config.settings.first_stage.depth for run in runs.values()):
        note += " A first stage is not drawn."
    return ResultFigure("energy_per_epoch", "Energy per epoch", figure, note)


def energy_rows(sums: dict[str, Any]) -> dict[str, list[str]]:
    """For a run's page: each component's amount, and how it was found."""
    rows = {
        title: [_amount(1000 * sums["kwh"][part], "Wh", sums, part), sums["methods"].get(part, "")]
        for part, title in TITLES.items()
    }
    at = f"{sums['carbon_intensity']:g} kg/kWh"
    return rows | {"CO2": [f"{_digits(1000 * sums['co2_kg'])} g (estimated)", at]}


def energy_line(summary: dict[str, Any]) -> str:
    if "unknown" in summary:
        return f"The run's energy is not known: {summary['unknown']}."
    (total, _), (co2, intensity) = (energy_rows(summary)[row] for row in ("Total", "CO2"))
    return f"Energy: {total}. CO2: {co2} at {intensity}."


def extent(sums: dict[str, Any]) -> str:
    folds, epochs = sums["folds"], sums["epochs"]
    of_epochs = f", {epochs} epoch{'s' * (epochs != 1)} in all" if epochs else ""
    return f"{folds} fold{'s' * (folds != 1)}{of_epochs}"


def _whole(name: str, run: FinishedRun, carbon_intensity: float) -> dict[str, Any]:
    summary = energy_summary(run.folds, carbon_intensity)
    if "unknown" in summary:
        raise InputError(
            f"The energy of {name} is not known: {summary['unknown']}. To meter it, remove "
            f"{run.folder.path} and train again with energy.track on."
        )
    return summary


def _kwh_by_epoch(run: FinishedRun) -> pd.DataFrame:
    """A row for each fold."""
    folds = [each for each in map(read_energy, run.folds.values()) if isinstance(each, FoldEnergy)]
    return pd.DataFrame([pd.DataFrame(fold.epochs).sum(axis=1) for fold in folds])


def _amount(value: float, unit: str, sums: dict[str, Any], part: str) -> str:
    source = sums["sources"][part]
    return source if source == "no GPU" else f"{_digits(value)} {unit} ({source})"


def _digits(value: float) -> str:
    return np.format_float_positional(value, precision=4, fractional=False, trim="-")


def _reduction(before: float, after: float) -> str:
    return number(100 * (1 - after / before) if before else None, 1)
