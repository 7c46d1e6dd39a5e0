from collections.abc import Iterator

from paper import FUSIONNET, PAPER, SMMT, THREE_MT, WHOLE_MODALITIES

from keras_ad.cli.experiments import main
from keras_ad.reports.exhibits import Exhibit
from keras_ad.reports.results import removal_table
from keras_ad.studies.design import experiment
from keras_ad.studies.study import Study

MULTIMODAL = [SMMT, WHOLE_MODALITIES, THREE_MT, FUSIONNET]


@experiment(wants=MULTIMODAL)
def missing_modalities(study: Study) -> Iterator[Exhibit]:
    """Beyond the paper: the scores with each modality removed at test time."""
    allowed = [each for each in MULTIMODAL if each not in study.impossible]
    without = {each.title: study.without_each_modality(each) for each in allowed}
    yield removal_table(study.runs(allowed), without)


if __name__ == "__main__":
    main(PAPER, missing_modalities)
