from collections.abc import Iterator

from paper import ADAMW_DEPTHS, PAPER
from published import SIZES, TABLE_4

from keras_ad.cli.experiments import main
from keras_ad.reports.exhibits import Exhibit
from keras_ad.reports.results import titled
from keras_ad.reports.slice_results import paper_size_table, split_table
from keras_ad.studies.design import experiment
from keras_ad.studies.study import Study


@experiment(wants=ADAMW_DEPTHS)
def table4(study: Study) -> Iterator[Exhibit]:
    """Table 4: the second stage on its own, with AdamW, at 4 to 6 blocks."""
    runs = study.runs(ADAMW_DEPTHS)
    yield titled("Table 4. Depth with AdamW", split_table(runs, TABLE_4))
    yield titled("Table 4b. Their sizes", paper_size_table(runs).beside(SIZES))


if __name__ == "__main__":
    main(PAPER, table4)
