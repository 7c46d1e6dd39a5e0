from collections.abc import Iterator

from paper import ALL_NETWORKS, PAPER
from published import TABLE_4

from keras_ad.cli.experiments import main
from keras_ad.reports.exhibits import Exhibit
from keras_ad.reports.results import score_table, titled
from keras_ad.studies.design import experiment
from keras_ad.studies.study import Study


@experiment(wants=ALL_NETWORKS)
def table4(study: Study) -> Iterator[Exhibit]:
    """Table IV: sensitivity, specificity and AUC, with all the training people."""
    table = score_table(study.runs(ALL_NETWORKS), ("sensitivity", "specificity", "auc"))
    yield titled("Table IV. Diagnostic scores", table.beside(TABLE_4))


if __name__ == "__main__":
    main(PAPER, table4)
