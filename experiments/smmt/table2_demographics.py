from collections.abc import Iterator

from paper import PAPER
from published import TABLE_2

from keras_ad.cli.experiments import main
from keras_ad.cohorts.people.demographics import by_phase
from keras_ad.reports.exhibits import Exhibit
from keras_ad.reports.tables import ResultTable
from keras_ad.studies.design import experiment
from keras_ad.studies.study import Study


@experiment()
def table2(study: Study) -> Iterator[Exhibit]:
    """Table II: people and scans, by class and dataset."""
    people = study.plan.selection
    note = f"Someone with scans in two datasets counts in both. {people.rule}"
    yield ResultTable("table2", "Table II. The people", by_phase(people), note)
    note = "As published. ADNI1 had about 800 people in all, so these must be scans."
    yield ResultTable.of_published(
        "table2b", "Table IIb. The paper's people", "Group", TABLE_2, note
    )


if __name__ == "__main__":
    main(PAPER, table2)
