from collections.abc import Iterator
from string import ascii_lowercase

from paper import BY_PERSON, PAPER

from keras_ad.cli.experiments import main
from keras_ad.reports.exhibits import Exhibit
from keras_ad.reports.map_figures import shap_examples, shap_means
from keras_ad.reports.map_tables import agreement_table, deletion_table
from keras_ad.reports.results import titled
from keras_ad.studies.design import experiment
from keras_ad.studies.study import Study


@experiment(explains=[BY_PERSON])
def figure6(study: Study) -> Iterator[Exhibit]:
    """Figure 6: SHAP for each class's output, and whether the two kinds of map hold up."""
    found = study.maps(BY_PERSON)
    figures = [*shap_examples(found), shap_means(found)]
    for letter, figure in zip(["", *ascii_lowercase[1:]], figures, strict=False):
        yield titled(f"Figure 6{letter}. {figure.title}", figure)
    yield agreement_table(found)
    yield deletion_table(found)


if __name__ == "__main__":
    main(PAPER, figure6)
