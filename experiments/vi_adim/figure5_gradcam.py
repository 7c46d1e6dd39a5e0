from collections.abc import Iterator

from paper import BY_PERSON, PAPER

from keras_ad.cli.experiments import main
from keras_ad.reports.exhibits import Exhibit
from keras_ad.reports.map_figures import gradcam_examples, gradcam_means
from keras_ad.reports.map_tables import atlas_tables
from keras_ad.reports.results import titled
from keras_ad.studies.design import experiment
from keras_ad.studies.study import Study


@experiment(explains=[BY_PERSON])
def figure5(study: Study) -> Iterator[Exhibit]:
    """Figure 5: Grad-CAM++ on test people of each class, and the regions that the maps fall in."""
    found = study.maps(BY_PERSON)
    yield titled("Figure 5. Grad-CAM++", gradcam_examples(found))
    yield titled("Figure 5b. Grad-CAM++, mean by class", gradcam_means(found))
    yield from atlas_tables(found)


if __name__ == "__main__":
    main(PAPER, figure5)
