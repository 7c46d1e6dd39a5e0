from collections.abc import Iterator

from paper import PAPER
from published import TABLE_2

from keras_ad import InputError
from keras_ad.cli.experiments import main
from keras_ad.reports.exhibits import Exhibit
from keras_ad.reports.results import titled
from keras_ad.studies.design import experiment
from keras_ad.studies.study import Study


@experiment(searches=True)
def table2(study: Study) -> Iterator[Exhibit]:
    """Table 2: Hyperband over the paper's space, then a refinement of its best trial."""
    found = study.search().table
    if not found:
        raise InputError("No trial succeeded.")
    note = "The other tables use the paper's values, so no choice was made on their test people."
    yield titled("Table 2. Search space and selected values", found.beside(TABLE_2, note))


if __name__ == "__main__":
    main(PAPER, table2)
