from collections.abc import Iterator

from paper import ABLATION, PAPER
from published import TABLE_5

from keras_ad.cli.experiments import main
from keras_ad.reports.comparison import paired_table
from keras_ad.reports.exhibits import Exhibit
from keras_ad.reports.results import titled
from keras_ad.studies.design import experiment
from keras_ad.studies.study import Study


@experiment(ABLATION)
def table5(study: Study) -> Iterator[Exhibit]:
    """Table 5: whether the full network differs from each of Table 4's others."""
    yield titled("Table 5. Paired tests", paired_table(study.runs(ABLATION)).beside(TABLE_5))


if __name__ == "__main__":
    main(PAPER, table5)
