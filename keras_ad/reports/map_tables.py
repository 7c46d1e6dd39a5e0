"""What Vi-ADiM's paper says of its maps, measured: their regions, agreement and effect."""

from collections.abc import Iterator
from itertools import product

import pandas as pd
from scipy import stats

from keras_ad.evaluation.intervals import t_interval
from keras_ad.evaluation.paired import NO_SPREAD
from keras_ad.explanations.agreement import MOST_OTHERS, TOP_SHARE, agreement
from keras_ad.explanations.atlas_shares import OUTSIDE, REGIONS, atlas_shares
from keras_ad.explanations.deletion import CONTROLS, SHARES
from keras_ad.explanations.maps import METHODS, ExplainedSlices
from keras_ad.reports.cells import number, p_value, spelled
from keras_ad.reports.tables import ResultTable

OVER_PEOPLE = (
    "Each person counts once, with the mean of their slices. The interval and the two-sided p are "
    "of a paired t-test over people, not corrected for the other rows."
)


def counted(count: int, thing: str, things: str = "") -> str:
    return f"{count} {thing if count == 1 else things or thing + 's'}"


def basis(rows: pd.DataFrame) -> str:
    people = counted(rows["subject"].nunique(), "person", "people")
    return f"{counted(len(rows), 'held-out slice')} of {people}"


def atlas_tables(found: ExplainedSlices) -> Iterator[ResultTable]:
    """One in MNI space, and none elsewhere."""
    if found.layout.source != "atlas":
        return
    members, columns = found.by_class(), {}
    for label, shares in atlas_shares(found).items():
        counts = [str(members[label]["subject"].nunique()), str(len(members[label]))]
        for name, values in shares.items():
            columns[f"{label}: {name} (%)"] = [*(number(100 * v, 1) for v in values), *counts]
    names = [*map(spelled, [*REGIONS, OUTSIDE]), "People (number)", "Slices (number)"]
    note = (
        f"From {basis(found.rows)}. Each region's share of the head's area in those slices, and of "
        "each map for the person's own class, of SHAP the positive part: means over people. A map "
        "favours a region only if its share is above the area's. Outside the head is a share of "
        "the whole slice. Regions overlap, the atlas fits a single brain only roughly, and the "
        "maps are coarser than the small regions."
    )
    rows = pd.DataFrame({"Region": names} | columns).to_dict("records")
    yield ResultTable("atlas_shares", "The maps by atlas region", rows, note)


def agreement_table(found: ExplainedSlices) -> ResultTable:
    titles = {"correlation": "Rank correlation", "overlap": f"Overlap of the top {TOP_SHARE:.0%}"}
    rows = [
        {"Measure": titles[measure]}
        | _paired(slices, {"own": "Same slice", "others": "Other people's slices"})
        for measure, slices in agreement(found).groupby("measure")
    ]
    note = (
        f"From {basis(found.rows)}, less any with a flat map. Within the head, a slice's "
        "Grad-CAM++ map for its predicted class is compared with its own SHAP map, and with those "
        f"of up to {MOST_OTHERS} other people at the same level. They are of the same fold where "
        "there are any; if not, the difference also holds what one model's maps share. Unrelated "
        f"maps give 0 and {TOP_SHARE}. {OVER_PEOPLE}"
    )
    return ResultTable("agreement", "Agreement of Grad-CAM++ and SHAP", rows, note)


def deletion_table(found: ExplainedSlices) -> ResultTable:
    titles = {"top": "Lost: top pixels", "random": "Lost: random places"}
    rows = []
    for (m, method), (s, share) in product(enumerate(METHODS), enumerate(SHARES)):
        lost = pd.DataFrame([maps.deletion[m, s] for maps in found.maps], columns=list(titles))
        cells = _paired(lost.assign(subject=found.rows["subject"]), titles)
        rows.append({"Map": method, "Head deleted": f"{share:.0%}"} | cells)
    note = (
        f"From {basis(found.rows)}. The log-odds that the predicted class loses when a map's top "
        f"pixels are blurred, beside the mean for the same map shifted to {CONTROLS} random places "
        "in the head: as many pixels, in like patches. A map that shows what the network needs has "
        f"a difference above 0. SHAP is computed with this blur, which favours it. {OVER_PEOPLE}"
    )
    return ResultTable("deletion", "Deleting the highlighted pixels", rows, note)


def _paired(slices: pd.DataFrame, titles: dict[str, str]) -> dict[str, str]:
    """The cells for a measure and its control, which are the two columns that `titles` names."""
    measure, control = titles
    # With nobody to compare with, the measure is still worth showing.
    slices = slices.dropna(subset=[*titles] if slices[control].notna().any() else measure)
    people = slices.groupby("subject")[[*titles]].mean()
    differences = people[measure] - people[control]
    interval, p = "n/a", None
    if differences.std() > NO_SPREAD:
        ends = t_interval(differences.mean(), differences.std(), len(differences))
        interval = " to ".join(number(end, 3) for end in ends)
        p = stats.ttest_1samp(differences, 0).pvalue
    return (
        {"People": str(len(people)), "Slices": str(len(slices))}
        | {title: number(people[column].mean(), 3) for column, title in titles.items()}
        | {"Difference": number(differences.mean(), 3), "95% interval": interval, "p": p_value(p)}
    )
