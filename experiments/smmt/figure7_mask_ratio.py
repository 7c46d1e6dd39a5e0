from collections.abc import Iterator

from paper import MASK_RATIOS, PAPER, sweep, variants_of

from keras_ad.cli.experiments import main
from keras_ad.reports.exhibits import Exhibit
from keras_ad.reports.results import titled
from keras_ad.reports.sweeps import accuracy_figure
from keras_ad.studies.design import experiment
from keras_ad.studies.study import Study


@experiment(wants=variants_of(MASK_RATIOS))
def figure7(study: Study) -> Iterator[Exhibit]:
    """Figure 7: accuracy by the mask ratio, on 40% of the training people."""
    note = "On 40% of the training people. These are test scores: do not choose a ratio by them."
    figure = accuracy_figure(sweep(study, MASK_RATIOS), "Mask ratio r", note)
    yield titled("Figure 7. The mask ratio", figure)


if __name__ == "__main__":
    main(PAPER, figure7)
