"""The multi-ROI paper's Tables 6 and 7 and Figure 3, for any run."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from keras_ad.data.plan import Plan
from keras_ad.errors import InputError
from keras_ad.evaluation.ranks import correlation_within, friedman, stability, wilcoxon_pairs
from keras_ad.explanations.importance import Importance
from keras_ad.reports.cells import number, p_value, spelled, spread
from keras_ad.reports.exhibits import Exhibit, ResultFigure
from keras_ad.reports.figures import COLOURS
from keras_ad.reports.regions import draw_maps
from keras_ad.reports.tables import ResultTable


def of_regions(found: Importance, plan: Plan) -> Iterator[Exhibit]:
    if not found.maps:
        return
    yield region_table(found)
    if _by_fold(found).shape[1] > 1:
        yield pair_table(found)
        yield region_bars(found)
    yield attention_on_brain(found, plan)
    if found.regions["mmse"].notna().any():
        yield mmse_table(found)


def feature_table(found: Importance) -> ResultTable:
    inputs = found.inputs.assign(gain=found.inputs["pooling"] / found.inputs["start"])
    groups = dict(list(inputs.groupby(["modality", "input"])))
    means = inputs.groupby(["modality", "input"])[["gain", "loss_gained"]].mean()
    features = means.drop("mri", level=0, errors="ignore").sort_values("gain", ascending=False)
    ranks = features.rank(ascending=False, method="min").astype(int).astype(str)
    rows = [
        {
            "Feature": spelled(key[1]),
            "Modality": spelled(key[0]),
            "Pooling weight": spread(groups[key]["pooling"], 4),
            "Times its start": spread(groups[key]["gain"], 2),
            "Rank by attention": ranks["gain"].get(key, ""),
            "AUC lost if shuffled": spread(groups[key]["auc_lost"], 3),
            "Loss gained if shuffled": spread(groups[key]["loss_gained"], 3),
            "Rank by loss": ranks["loss_gained"].get(key, ""),
        }
        for key in [*features.index, *means.index.difference(features.index)]
    ]
    note = (
        "Mean ± SD over folds, each on its test people. Features are ranked by their pooling "
        "weight over the weight that they started training with, which differs by modality. "
        "Attention shows where the network looks, after the blocks have mixed all tokens; "
        "shuffling an input among the people shows what it needs. Inputs that carry the same "
        "information can stand in for each other, and then neither seems needed."
    )
    return ResultTable("features", "Feature importance", rows, note)


def region_table(found: Importance) -> ResultTable:
    shares = _by_fold(found)
    variation = (shares.std() / shares.mean()).sort_values()
    rows = [
        {
            "Region": region,
            "Attention": spread(shares[region], 4),
            "CV": number(cv, 4),
            "Stability": number(stability(cv), 4),
        }
        for region, cv in variation.items()
    ]
    note = (
        "The share of the CLS token's attention in the last block that goes to a region's "
        "tubelets, averaged over heads and test people: mean ± SD over folds. CV is SD / mean, and "
        "stability is 1 / (1 + CV)."
    )
    if len(complete := shares.dropna()) > 1 and shares.shape[1] > 2:
        statistic, p = friedman(complete)
        note += f" Friedman test across regions: statistic {statistic:.4f}, p {_is(p)}."
    return ResultTable("regions", "Attention by region", rows, note)


def pair_table(found: Importance) -> ResultTable:
    shares = _by_fold(found).fillna(0)
    pairs = wilcoxon_pairs(shares).sort_values("p", kind="stable")
    rows = [
        {
            "Regions": f"{first} minus {second}",
            "Difference": number((shares[first] - shares[second]).mean(), 4),
            "p": number(p, 4),
            "Bonferroni p": number(adjusted, 4),
        }
        for first, second, p, adjusted in pairs.to_numpy()
    ]
    note = "Two-sided Wilcoxon signed-rank tests over the folds."
    if (least := len(pairs) * 2.0 ** (1 - len(shares))) > 0.05:
        note += (
            f" With {len(shares)} folds and {len(pairs)} pairs no corrected p can be below "
            f"{min(least, 1):.4f}, so these tests cannot show a difference."
        )
    return ResultTable("region_pairs", "Attention, region against region", rows, note)


def mmse_table(found: Importance) -> ResultTable:
    people = _under_one_name(found.regions).dropna(subset="mmse")
    if people.empty:
        raise InputError("Nobody has an MMSE. Add that column to the manifest.")
    people = people.drop_duplicates(["subject", "region"])
    rows = []
    for region, members in people.groupby("region"):
        rho, p = (
            correlation_within(members["fold"], members["share"], members["mmse"]) or (None,) * 2
        )
        corrected = p and min(1, p * people["region"].nunique())
        rows.append(
            {"Region": region, "People": str(len(members)), "Spearman's rho": number(rho, 2)}
            | {"p": p_value(p), "Bonferroni p": p_value(corrected)}
        )
    note = (
        "Each test person's share of attention on a region against their MMSE, ranked within "
        "folds. Where MMSE is an input it can steer the attention directly, and a correlation "
        "then says nothing about the region."
    )
    return ResultTable("attention_mmse", "Attention against MMSE", rows, note)


def region_bars(found: Importance) -> ResultFigure:
    shares = _by_fold(found)
    shares = shares[shares.mean().sort_values().index]
    places = range(shares.shape[1])
    figure = Figure(figsize=(6, 1.4 + 0.4 * len(places)), layout="constrained")
    axes = figure.subplots()
    axes.barh(places, shares.mean(), xerr=shares.std(), color=COLOURS[5], height=0.65, capsize=3)
    for _, fold in shares.iterrows():
        axes.plot(fold, [place + 0.18 for place in places], ".", color=COLOURS[0], markersize=4)
    axes.set_yticks(places, shares.columns, parse_math=False)
    axes.set(xlabel="Share of the CLS token's attention", xlim=(0, None))
    axes.spines[["top", "right"]].set_visible(False)
    note = "Mean ± SD over folds. Each dot is a fold."
    return ResultFigure("region_attention", "Attention by region", figure, note)


def attention_on_brain(found: Importance, plan: Plan) -> ResultFigure:
    assert plan.crops
    example = Path(plan.selection.rows["image"].iloc[0])
    tubelet = plan.settings.network.tubelet
    figure = draw_maps(plan.crops.layout.only(sorted(found.maps)), example, found.maps, tubelet)
    note = (
        "The CLS token's attention on each tubelet, averaged over test people, over the folds that "
        "used the region, and along the line of sight. The section goes through the box's centre."
    )
    return ResultFigure("attention_on_brain", "Attention on the brain", figure, note)


def _by_fold(found: Importance) -> pd.DataFrame:
    return _under_one_name(found.regions).pivot_table("share", "fold", "region")


def _under_one_name(people: pd.DataFrame) -> pd.DataFrame:
    """Without the side, if each fold has only one side of a region."""
    names = people["region"]
    sideless = names.str.replace("_(left|right)$", "", regex=True)
    if names.groupby([people["fold"], sideless]).nunique().eq(1).all():
        names = sideless
    return people.assign(region=names.map(spelled))


def _is(p: float) -> str:
    return "< 0.0001" if p < 0.0001 else f"= {p:.4f}"
