from collections.abc import Iterator

from paper import HELD_OUT, PAPER
from published import TABLE_6

from keras_ad.cli.experiments import main
from keras_ad.reports.exhibits import Exhibit
from keras_ad.reports.results import titled
from keras_ad.reports.slice_results import holdout_table
from keras_ad.studies.design import experiment
from keras_ad.studies.study import Study


@experiment(wants=HELD_OUT)
def table6(study: Study) -> Iterator[Exhibit]:
    """Table 6: one split of 8:1:1, scored on its validation set, its test set and both."""
    yield titled("Table 6. The 8:1:1 split", holdout_table(study.runs(HELD_OUT), TABLE_6))


if __name__ == "__main__":
    main(PAPER, table6)
