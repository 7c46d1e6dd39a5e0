from collections.abc import Iterator

from paper import ALL_RIVALS, PAPER, VI_ADIM
from published import SIZES, TABLE_7, TABLE_7_CITED

from keras_ad.cli.experiments import main
from keras_ad.reports.exhibits import Exhibit
from keras_ad.reports.results import titled
from keras_ad.reports.slice_results import once_each, split_table
from keras_ad.reports.tables import ResultTable
from keras_ad.studies.design import experiment
from keras_ad.studies.study import Study

NETWORKS = [*ALL_RIVALS, *VI_ADIM]


@experiment(wants=NETWORKS)
def table7(study: Study) -> Iterator[Exhibit]:
    """Table 7: Vi-ADiM and twenty other networks, with one optimizer and schedule."""
    runs = study.runs(NETWORKS)
    yield titled("Table 7. Vi-ADiM and its rivals", split_table(runs, TABLE_7))
    sizes = study.size_table(once_each(runs)).beside(SIZES, "The paper's are at 224 pixels.")
    yield titled("Table 7b. Their sizes and times", sizes)
    note = "As the paper quotes them, under its numbers for the references. None was run here."
    yield ResultTable.of_published(
        "table7c", "Table 7c. Other studies", "Model", TABLE_7_CITED, note
    )


if __name__ == "__main__":
    main(PAPER, table7)
