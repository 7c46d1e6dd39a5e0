from collections.abc import Iterator

from paper import FULL, PAPER
from published import TABLE_4

from keras_ad.cli.experiments import main
from keras_ad.reports import cells
from keras_ad.reports.exhibits import Exhibit, ResultFigure
from keras_ad.reports.figures import fold_rocs
from keras_ad.studies.design import experiment
from keras_ad.studies.study import Study


@experiment([FULL])
def figure4(study: Study) -> Iterator[Exhibit]:
    """Figure 4: each fold's ROC curve."""
    run = study.run(FULL)
    ours, theirs = cells.score(run.metrics["model"], "auc"), TABLE_4["Full"]["AUC"]
    note = f"AUC over the folds: {ours}. The paper's: {theirs}."
    curves = fold_rocs(run.predictions, run.config.classes)
    yield ResultFigure("figure4", "Figure 4. ROC curves of the full network", curves, note)


if __name__ == "__main__":
    main(PAPER, figure4)
