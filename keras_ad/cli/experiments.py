"""The command line of the scripts in `experiments/`."""

from typing import Annotated

import typer

from keras_ad.cli import options as o
from keras_ad.cli.endings import end, run_app, show_exhibits
from keras_ad.cli.groups import with_scheduler
from keras_ad.settings.study import parse_assignments
from keras_ad.studies.design import Experiment, Paper, ScaleName
from keras_ad.studies.reproduce import reproduce

Scale = Annotated[
    ScaleName, typer.Option(help="smoke is a brief trial, small suits two cores, paper is in full.")
]
Only = Annotated[
    list[str] | None,
    typer.Option(metavar="TEXT", help="Of the optional runs, those with this in their title."),
]


def main(paper: Paper, *experiments: Experiment) -> None:
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)

    @app.command(help="\n\n".join(experiment.title for experiment in experiments))
    @with_scheduler
    def script(
        manifest: o.Manifest,
        out: o.OutFolder,
        scale: Scale = "paper",
        config: o.Config = None,
        assignments: o.Assignments = None,
        only: Only = None,
        jobs: o.Jobs = None,
    ) -> None:
        changes = parse_assignments(assignments or ())
        made = reproduce(
            paper,
            experiments,
            manifest,
            out,
            scale=scale,
            config=config,
            changes=changes,
            only=only or (),
            jobs=jobs,
        )
        show_exhibits(made.exhibits, made.page)
        typer.echo(made.stamp)
        for line in made.left_out:
            typer.echo(line, err=True)
        end(made.failures)

    run_app(app)
