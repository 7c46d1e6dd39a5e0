from collections.abc import Iterator

from paper import CDR, PAPER
from published import WITH_CDR

from keras_ad.cli.experiments import main
from keras_ad.reports.exhibits import Exhibit
from keras_ad.reports.results import titled
from keras_ad.reports.slice_results import split_table
from keras_ad.studies.design import experiment
from keras_ad.studies.study import Study


@experiment(wants=CDR)
def cdr_and_split(study: Study) -> Iterator[Exhibit]:
    """Beyond the paper: SMMT with and without CDR as an input, by slice and by person."""
    yield titled("CDR and split. What each adds", split_table(study.runs(CDR), WITH_CDR))


if __name__ == "__main__":
    main(PAPER, cdr_and_split)
