from collections.abc import Iterator

from paper import NETWORK_SHARES, PAPER, SHARE_AXIS, sweep, variants_of

from keras_ad.cli.experiments import main
from keras_ad.reports.exhibits import Exhibit
from keras_ad.reports.results import titled
from keras_ad.reports.sweeps import time_figure
from keras_ad.studies.design import experiment
from keras_ad.studies.study import Study


@experiment(wants=variants_of(NETWORK_SHARES))
def figure5(study: Study) -> Iterator[Exhibit]:
    """Figure 5: each network's training time, by the share of the training people."""
    yield titled("Figure 5. Training time", time_figure(sweep(study, NETWORK_SHARES), SHARE_AXIS))


if __name__ == "__main__":
    main(PAPER, figure5)
