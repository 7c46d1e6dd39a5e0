from collections.abc import Iterator

from paper import ABLATION, PAPER, sweep, variants_of
from published import TABLE_6

from keras_ad.cli.experiments import main
from keras_ad.reports.exhibits import Exhibit
from keras_ad.reports.results import titled
from keras_ad.reports.sweeps import ablation_table
from keras_ad.studies.design import experiment
from keras_ad.studies.study import Study


@experiment(wants=variants_of(ABLATION))
def table6(study: Study) -> Iterator[Exhibit]:
    """Table VI: accuracy and time without sparse attention, without masking, and without both."""
    yield titled("Table VI. Ablation", ablation_table(sweep(study, ABLATION)).beside(TABLE_6))


if __name__ == "__main__":
    main(PAPER, table6)
