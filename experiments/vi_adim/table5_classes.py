from collections.abc import Iterator

from paper import PAPER, VI_ADIM
from published import TABLE_5

from keras_ad.cli.experiments import main
from keras_ad.reports.exhibits import Exhibit
from keras_ad.reports.results import titled
from keras_ad.reports.slice_results import class_table
from keras_ad.studies.design import experiment
from keras_ad.studies.study import Study


@experiment(wants=VI_ADIM)
def table5(study: Study) -> Iterator[Exhibit]:
    """Table 5: Vi-ADiM's precision, recall and specificity, for each fold and class."""
    yield titled("Table 5. Each fold and class", class_table(study.runs(VI_ADIM)).beside(TABLE_5))


if __name__ == "__main__":
    main(PAPER, table5)
