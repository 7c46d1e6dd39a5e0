from collections.abc import Iterator

from paper import PAPER, WITH_REGIONS
from published import TABLE_7

from keras_ad.cli.experiments import main
from keras_ad.reports import importance
from keras_ad.reports.exhibits import Exhibit
from keras_ad.reports.results import titled
from keras_ad.studies.design import experiment
from keras_ad.studies.study import Study

AS_PUBLISHED = (
    "The paper does not say how its attention is scaled, so compare only CV and stability. Its "
    "Friedman test gives 5.6939, p = 0.3372."
)


@experiment(explains=[WITH_REGIONS])
def table7(study: Study) -> Iterator[Exhibit]:
    """Table 7 and Figure 3: how the attention is shared among the regions, and how stably."""
    found, plan = study.importance(WITH_REGIONS), study.plan_of(WITH_REGIONS)
    stability = importance.region_table(found).beside(TABLE_7, AS_PUBLISHED)
    yield titled("Table 7. Attention by region", stability)
    if len(plan.regions(1)) > 1:
        yield titled("Table 7b. Region against region", importance.pair_table(found))
    yield titled("Figure 3. Attention by region", importance.region_bars(found))
    yield titled("Figure 3b. Attention on the brain", importance.attention_on_brain(found, plan))


if __name__ == "__main__":
    main(PAPER, table7)
