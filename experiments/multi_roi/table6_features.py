from collections.abc import Iterator

from paper import FULL, PAPER
from published import TABLE_6

from keras_ad.cli.experiments import main
from keras_ad.reports.exhibits import Exhibit
from keras_ad.reports.importance import feature_table
from keras_ad.reports.results import titled
from keras_ad.studies.design import experiment
from keras_ad.studies.study import Study


@experiment(explains=[FULL])
def table6(study: Study) -> Iterator[Exhibit]:
    """Table 6: the features, ranked by attention pooling and by permutation importance."""
    ranking = feature_table(study.importance(FULL))
    yield titled("Table 6. Feature importance", ranking.beside(TABLE_6))


if __name__ == "__main__":
    main(PAPER, table6)
