"""Equation 11 of the multi-ROI paper: which side of each region goes into the network."""

from collections import Counter
from collections.abc import Iterable

from keras_ad.reports import cells
from keras_ad.reports.tables import ResultTable
from keras_ad.runs.finished import FinishedRun
from keras_ad.settings.regions import PAPER_REGIONS
from keras_ad.studies.design import Changes

SIDES = ("left", "right")


def choose_hemispheres(runs: list[FinishedRun]) -> Changes:
    """From a run on each side of each region, the regions that each fold's validation prefers."""
    by_fold = list(zip(*map(_chosen_by_fold, _pairs(runs).values()), strict=True))
    names = sorted({name for names in by_fold for name in names})
    return {"regions.names": names, "regions.by_fold": by_fold if len(set(by_fold)) > 1 else ()}


def hemisphere_table(runs: Iterable[FinishedRun]) -> ResultTable:
    pairs = _pairs(runs)
    rows = [_row(region, pair) for region, pair in pairs.items()]
    scores = {name: _test_score(run) for pair in pairs.values() for name, run in pair.items()}
    best = [cells.spelled(name) for name in scores if scores[name] == max(scores.values())]
    note = (
        "Accuracy in per cent: mean ± SD over folds, and the 95% t interval. The paper takes the "
        "side that is better on the test people, which flatters every later result; each fold's "
        f"validation people choose without that. Highest, by accuracy then AUC: {', '.join(best)}."
    )
    return ResultTable("hemispheres", "Accuracy by region and hemisphere", rows, note)


def selection_table(runs: Iterable[FinishedRun]) -> ResultTable:
    rows = [
        {"Region": cells.spelled(region)}
        | {f"Fold {fold}": _side(name) for fold, name in enumerate(_chosen_by_fold(pair), start=1)}
        for region, pair in _pairs(runs).items()
    ]
    note = (
        "The side with the higher validation accuracy at the kept epoch, or else the lower loss. "
        "Each fold of the multi-ROI runs uses its own column."
    )
    return ResultTable("selection", "Hemispheres chosen on validation", rows, note)


def _pairs(runs: Iterable[FinishedRun]) -> dict[str, dict[str, FinishedRun]]:
    by_name = {run.config.settings.regions.names[0]: run for run in runs}
    regions = [name.rpartition("_")[0] for name in PAPER_REGIONS]
    return {r: {f"{r}_{side}": by_name[f"{r}_{side}"] for side in SIDES} for r in regions}


def _chosen_by_fold(pair: dict[str, FinishedRun]) -> list[str]:
    return [
        max(pair, key=lambda name: pair[name].folds[fold].validation_score())
        for fold in next(iter(pair.values())).folds
    ]


def _row(region: str, pair: dict[str, FinishedRun]) -> dict[str, str]:
    row = {"Region": cells.spelled(region)}
    for name, run in pair.items():
        scores, side = run.metrics["model"], _side(name)
        row[side] = cells.score(scores, "accuracy")
        row[f"{side}, 95%"] = cells.interval(scores["accuracy"]["interval"], "accuracy")
    left, right = (_test_score(run)[0] for run in pair.values())
    votes = Counter(map(_side, _chosen_by_fold(pair)))
    return row | {
        "Better on test": "Tie" if left == right else "Left" if left > right else "Right",
        "Folds' choice on validation": f"Left {votes['Left']}, right {votes['Right']}",
    }


def _test_score(run: FinishedRun) -> tuple[float, ...]:
    return tuple(round(run.metrics["model"][name]["mean"] or 0, 9) for name in ("accuracy", "auc"))


def _side(name: str) -> str:
    return name.rpartition("_")[2].capitalize()
