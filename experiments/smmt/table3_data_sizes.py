from collections.abc import Iterator

from paper import NETWORK_SHARES, PAPER, SHARE_AXIS, sweep, variants_of
from published import TABLE_3

from keras_ad.cli.experiments import main
from keras_ad.reports.exhibits import Exhibit
from keras_ad.reports.results import titled
from keras_ad.reports.sweeps import NESTED, accuracy_figure, share_table
from keras_ad.studies.design import experiment
from keras_ad.studies.study import Study


@experiment(wants=variants_of(NETWORK_SHARES))
def table3(study: Study) -> Iterator[Exhibit]:
    """Table III and Figure 3: each network on 20% to 100% of the training people."""
    runs = sweep(study, NETWORK_SHARES)
    yield titled("Table III. Accuracy by size", share_table(runs, "accuracy").beside(TABLE_3))
    yield titled("Table IIIb. AUC by size", share_table(runs, "auc"))
    yield titled("Figure 3. Accuracy by size", accuracy_figure(runs, SHARE_AXIS, NESTED))


if __name__ == "__main__":
    main(PAPER, table3)
