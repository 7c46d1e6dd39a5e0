from collections.abc import Iterator

from paper import PAPER, VI_ADIM

from keras_ad.cli.experiments import main
from keras_ad.reports.exhibits import Exhibit
from keras_ad.reports.results import titled
from keras_ad.reports.slice_results import confusion_figure
from keras_ad.studies.design import experiment
from keras_ad.studies.study import Study


@experiment(wants=VI_ADIM)
def figure4(study: Study) -> Iterator[Exhibit]:
    """Figure 4: each fold's confusion matrix."""
    yield titled("Figure 4. Each fold's confusion matrix", confusion_figure(study.runs(VI_ADIM)))


if __name__ == "__main__":
    main(PAPER, figure4)
