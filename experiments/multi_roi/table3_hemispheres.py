from collections.abc import Iterator

from paper import PAPER, SINGLE, SINGLE_MRI_ONLY, TABULAR_ONLY
from published import TABLE_3

from keras_ad.cli.experiments import main
from keras_ad.reports.exhibits import Exhibit
from keras_ad.reports.results import score_table, titled
from keras_ad.studies.design import experiment
from keras_ad.studies.hemispheres import hemisphere_table, selection_table
from keras_ad.studies.study import Study


@experiment([*SINGLE, *SINGLE_MRI_ONLY], wants=[TABULAR_ONLY])
def table3(study: Study) -> Iterator[Exhibit]:
    """Table 3: each region and hemisphere alone, and the selection that follows."""
    with_features, mri_only = study.runs(SINGLE).values(), study.runs(SINGLE_MRI_ONLY).values()
    yield titled(
        "Table 3. One region, with the features", hemisphere_table(with_features).beside(TABLE_3)
    )
    yield titled("Table 3b. One region, MRI only", hemisphere_table(mri_only))
    if tabular := study.runs([TABULAR_ONLY]):
        yield titled("Table 3c. The features without any region", score_table(tabular))
    yield titled("Table 3d. The hemispheres that later runs use", selection_table(with_features))


if __name__ == "__main__":
    main(PAPER, table3)
