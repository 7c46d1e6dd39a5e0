from collections.abc import Iterator

from paper import ABLATION, PAPER
from published import TABLE_4

from keras_ad.cli.experiments import main
from keras_ad.reports.exhibits import Exhibit
from keras_ad.reports.results import score_table, titled
from keras_ad.studies.design import experiment
from keras_ad.studies.study import Study


@experiment(ABLATION)
def table4(study: Study) -> Iterator[Exhibit]:
    """Table 4: the full network, MRI only, tabular only, and the whole brain without regions."""
    yield titled("Table 4. Ablation", score_table(study.runs(ABLATION)).beside(TABLE_4))


if __name__ == "__main__":
    main(PAPER, table4)
