from collections.abc import Iterator

from paper import PAPER, SGD_DEPTHS
from published import SIZES, TABLE_3

from keras_ad.cli.experiments import main
from keras_ad.reports.exhibits import Exhibit
from keras_ad.reports.results import titled
from keras_ad.reports.slice_results import paper_size_table, split_table
from keras_ad.studies.design import experiment
from keras_ad.studies.study import Study


@experiment(wants=SGD_DEPTHS)
def table3(study: Study) -> Iterator[Exhibit]:
    """Table 3: the first stage, with SGD, at 8 to 12 blocks."""
    runs = study.runs(SGD_DEPTHS)
    yield titled("Table 3. Depth with SGD", split_table(runs, TABLE_3))
    yield titled("Table 3b. Their sizes", paper_size_table(runs).beside(SIZES))


if __name__ == "__main__":
    main(PAPER, table3)
