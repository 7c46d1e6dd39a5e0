from collections.abc import Iterator

from paper import FULL, PAPER, SINGLE
from published import TABLE_8_OTHERS, TABLE_8_OWN

from keras_ad.cli.experiments import main
from keras_ad.reports import cells
from keras_ad.reports.exhibits import Exhibit
from keras_ad.reports.tables import ResultTable
from keras_ad.studies.design import experiment
from keras_ad.studies.study import Study

# The paper's six, since picking each region's better side here would pick on the test people.
OURS = [FULL, *(variant for variant in SINGLE if variant.title in TABLE_8_OWN)]
COLUMNS = ("Model", "Data", "Accuracy (%)", "Source")
NOTE = (
    "The data, preprocessing and splits differ from row to row, so this ranks nothing. Numbers in "
    "brackets are the paper's references, whose figures are as it quotes them."
)


@experiment(OURS[:1], wants=OURS[1:])
def table8(study: Study) -> Iterator[Exhibit]:
    """Table 8: our results among the published ones."""
    data = ", ".join(study.plan.selection.people_by_cohort().index)
    lines = [
        (title, data, cells.score(run.metrics["model"], "accuracy"), "Measured here")
        for title, run in study.runs(OURS).items()
    ]
    lines += [
        (title, "ADNI, AIBL, OASIS", TABLE_8_OWN[title], "The paper") for title in TABLE_8_OWN
    ]
    lines += [(*line, f"The paper, citing [{reference}]") for reference, *line in TABLE_8_OTHERS]
    rows = [dict(zip(COLUMNS, line, strict=True)) for line in lines]
    yield ResultTable("table8", "Table 8. Among the published figures", rows, NOTE)


if __name__ == "__main__":
    main(PAPER, table8)
