from collections.abc import Iterator

from paper import AUGMENTATION, PAPER
from published import TABLE_2

from keras_ad.cli.experiments import main
from keras_ad.reports.exhibits import Exhibit
from keras_ad.reports.results import titled
from keras_ad.reports.slice_results import split_table
from keras_ad.studies.design import experiment
from keras_ad.studies.study import Study


@experiment(wants=AUGMENTATION)
def table2(study: Study) -> Iterator[Exhibit]:
    """Table 2: twelve blocks, without and with Table 1's augmentations."""
    yield titled("Table 2. Augmentation", split_table(study.runs(AUGMENTATION), TABLE_2))


if __name__ == "__main__":
    main(PAPER, table2)
