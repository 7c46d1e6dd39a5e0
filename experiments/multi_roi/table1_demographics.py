from collections.abc import Iterator

from paper import PAPER
from published import TABLE_1

from keras_ad.cli.experiments import main
from keras_ad.cohorts.people.demographics import demographics
from keras_ad.reports.exhibits import Exhibit
from keras_ad.reports.tables import ResultTable
from keras_ad.studies.design import experiment
from keras_ad.studies.study import Study


@experiment()
def table1(study: Study) -> Iterator[Exhibit]:
    """Table 1: the people, by cohort and class."""
    people = study.plan.selection
    note = f"Mean ± SD. {people.rule}"
    yield ResultTable("table1", "Table 1. The people", demographics(people), note)
    note = "As published. Its AD rows add up to 99 / 111, not to the 107 / 103 that it gives."
    yield ResultTable.of_published(
        "table1b", "Table 1b. The paper's people", "Group", TABLE_1, note
    )


if __name__ == "__main__":
    main(PAPER, table1)
