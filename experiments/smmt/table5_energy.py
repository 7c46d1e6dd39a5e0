from collections.abc import Iterator

from paper import PAPER, SMMT, THREE_MT
from published import TABLE_5

from keras_ad.cli.experiments import main
from keras_ad.reports.energy import energy_figure, energy_table
from keras_ad.reports.exhibits import Exhibit
from keras_ad.reports.results import titled
from keras_ad.studies.design import experiment
from keras_ad.studies.study import Study


@experiment([THREE_MT, SMMT])
def table5(study: Study) -> Iterator[Exhibit]:
    """Table V and Figure 6: the energy of 3MT and SMMT, in total and per epoch."""
    runs = study.runs([THREE_MT, SMMT])
    table = energy_table(runs, study.plan.settings.energy.carbon_intensity)
    note = "The paper's are for 5 folds of 50 epochs on an RTX 3060."
    yield titled("Table V. Energy", table.beside(TABLE_5, note))
    yield titled("Figure 6. Energy per epoch", energy_figure(runs))


if __name__ == "__main__":
    main(PAPER, table5)
