from collections.abc import Iterator

from paper import ABLATION, FULL, PAPER, WITH_REGIONS

from keras_ad.cli.experiments import main
from keras_ad.reports.exhibits import Exhibit
from keras_ad.reports.importance import mmse_table
from keras_ad.reports.results import cohort_table, score_table, titled
from keras_ad.studies.design import Variant, experiment
from keras_ad.studies.study import Study

# Their folds are not Table 3's, so they keep the paper's hemispheres.
COHORT_LEFT_OUT = Variant("Cohort left out of training", {"split.by": "cohort"})
THREE_CLASSES = Variant("Three classes", {"people.task": "three-class"})


@experiment([FULL], wants=[COHORT_LEFT_OUT])
def by_cohort(study: Study) -> Iterator[Exhibit]:
    """Results by cohort, and on a cohort that the network has never seen."""
    yield cohort_table(study.runs([FULL, COHORT_LEFT_OUT]), study.plan.selection.rows)


@experiment([THREE_CLASSES])
def three_classes(study: Study) -> Iterator[Exhibit]:
    """Three classes: CN, MCI and AD."""
    yield titled("Three classes", score_table(study.runs([THREE_CLASSES])))


@experiment([FULL], wants=ABLATION[1:])
def cost(study: Study) -> Iterator[Exhibit]:
    """Parameters, FLOPs and time."""
    yield study.size_table(study.runs(ABLATION))


@experiment(explains=[WITH_REGIONS])
def attention_and_mmse(study: Study) -> Iterator[Exhibit]:
    """Attention against MMSE."""
    yield mmse_table(study.importance(WITH_REGIONS))


if __name__ == "__main__":
    main(PAPER, by_cohort, three_classes, cost, attention_and_mmse)
