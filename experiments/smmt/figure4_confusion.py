from collections.abc import Iterator

from paper import PAPER, SMMT
from published import FIGURE_4

from keras_ad.cli.experiments import main
from keras_ad.reports.exhibits import Exhibit
from keras_ad.reports.results import pooled_class_table, pooled_confusion, titled
from keras_ad.studies.design import experiment
from keras_ad.studies.study import Study


@experiment([SMMT])
def figure4(study: Study) -> Iterator[Exhibit]:
    """Figure 4: SMMT's confusion matrix, and its scores for each class."""
    run = study.run(SMMT)
    yield titled("Figure 4. SMMT's confusion matrix", pooled_confusion(run))
    yield titled("Figure 4b. Each class", pooled_class_table(run).beside(FIGURE_4))


if __name__ == "__main__":
    main(PAPER, figure4)
