"""The `keras-ad` command."""

import threading
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import typer
from typer.core import TyperGroup

import keras_ad
from keras_ad.cli import options as o
from keras_ad.cli.audit import audit
from keras_ad.cli.endings import end, run_app, show_exhibits
from keras_ad.cli.groups import PEOPLE, READING, SEED, TRAINING, with_scheduler, with_settings

if TYPE_CHECKING:
    from keras_ad.settings.study import Settings
    from keras_ad.workflows.trained import Trained


class _QuickHelp(TyperGroup):
    """To parse even `--help`, Typer would load pydantic, which takes a third of the time."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        match args:
            case [name, "--help"] if command := self.commands.get(name):
                ctx = command.context_class(command, parent=ctx, info_name=name)
            case _ if args != ["--help"]:
                return super().parse_args(ctx, args)
        typer.echo(ctx.get_help())
        raise typer.Exit


app = typer.Typer(
    cls=_QuickHelp,
    help="From Alzheimer's MRI downloads to cross-validated results. Research use only.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)


@app.command()
@with_scheduler
def demo(out: o.OutFolder, jobs: o.Jobs = None) -> None:
    """Run the whole pipeline on a small invented cohort."""
    _show(keras_ad.demo(out, jobs=jobs))


@app.command()
@with_scheduler
@with_settings(READING, PEOPLE, TRAINING, SEED)
def run(
    sources: o.Sources,
    out: o.OutFolder,
    settings: "Settings",
    images: o.Images = None,
    aligned: o.Aligned = False,
    jobs: o.Jobs = None,
) -> None:
    """Go from a download to a report: manifest, preprocess and train."""
    _show(keras_ad.run(sources, out, images=images, aligned=aligned, settings=settings, jobs=jobs))


@app.command()
@with_settings(READING, PEOPLE, SEED)
def manifest(
    sources: o.Sources,
    out: o.OutFile,
    settings: "Settings",
    images: o.Images = None,
    aligned: o.Aligned = False,
) -> None:
    """List a download's scans with their clinical values."""
    keras_ad.manifest(
        sources, out, images=images, aligned=aligned, people=settings.people, seed=settings.seed
    )


@app.command()
@with_scheduler
@with_settings()
def preprocess(
    manifest: o.Manifest, out: o.OutFolder, settings: "Settings", jobs: o.Jobs = None
) -> None:
    """Strip, register, measure and check each scan."""
    end(keras_ad.preprocess(manifest, out, settings=settings.preprocess, jobs=jobs).failures)


@app.command()
@with_scheduler
@with_settings(PEOPLE, TRAINING, SEED)
def train(
    manifest: o.Manifest, out: o.OutFolder, settings: "Settings", jobs: o.Jobs = None
) -> None:
    """Cross-validate a network, and write its report."""
    _show(keras_ad.train(manifest, out, settings=settings, jobs=jobs))


@app.command()
def report(runs: o.Runs, out: o.ComparisonFolder = None) -> None:
    """Compare finished runs, or write one run's report anew."""
    written = keras_ad.report(runs, out)
    show_exhibits(written.tables, written.page)


@app.command()
@with_scheduler
def explain(
    run: o.Run,
    manifest: o.MovedManifest = None,
    shuffles: o.Shuffles = None,
    subjects: o.Subjects = None,
    people: o.People = None,
    slices: o.Slices = None,
    evaluations: o.Evaluations = None,
    jobs: o.Jobs = None,
) -> None:
    """Show what a run's network relies on."""
    explained = keras_ad.explain(
        run,
        manifest=manifest,
        shuffles=shuffles,
        subjects=subjects or (),
        people=people,
        slices=slices,
        evaluations=evaluations,
        jobs=jobs,
    )
    typer.echo(f"{explained.summary}\n\nReport: {explained.page}")


app.command()(with_scheduler(audit))


@app.command()
@with_scheduler
@with_settings(PEOPLE, TRAINING, SEED)
def tune(manifest: o.Manifest, out: o.OutFolder, settings: "Settings", jobs: o.Jobs = None) -> None:
    """Search for settings with Hyperband, on people who are then never tested."""
    tuned = keras_ad.tune(manifest, out, settings=settings, jobs=jobs)
    if tuned.table:
        typer.echo(f"{tuned.table.as_text()}\n\nTo test them: {tuned.command}")
    end(tuned.failures)


@app.command()
def dashboard(folder: o.SearchFolder, port: o.Port = None) -> None:
    """Show a search's trials in TensorBoard, on this machine only."""
    typer.echo(f"The trials are at {keras_ad.dashboard(folder, port=port)} until Ctrl-C.")
    with suppress(KeyboardInterrupt):
        threading.Event().wait()


@app.command()
def export(
    run: o.Run,
    out: o.ExportFolder,
    fold: o.Fold = None,
    format: o.Format = "saved-model",
    manifest: o.MovedManifest = None,
) -> None:
    """Write a SavedModel that needs only TensorFlow, with its model card."""
    typer.echo(keras_ad.export(run, out, fold=fold, format=format, manifest=manifest).as_text())


@app.command()
@with_scheduler
def predict(
    model: o.StoredModel,
    source: o.ScanOrManifest,
    out: o.Predictions,
    age: o.Clinical = None,
    sex: o.Clinical = None,
    mmse: o.Clinical = None,
    faq: o.Clinical = None,
    apoe: o.Clinical = None,
    values: o.Values = None,
    fold: o.Fold = None,
    jobs: o.Jobs = None,
) -> None:
    """Give probabilities for a raw scan or a manifest; with labels, validate the model."""
    named = {"age": age, "sex": sex, "mmse": mmse, "faq": faq, "apoe": apoe}
    given = o.values_from(values or ()) | {name: v for name, v in named.items() if v is not None}
    predicted = keras_ad.predict(model, source, out, values=given, fold=fold, jobs=jobs)
    typer.echo(predicted.as_text())
    end(predicted.failures)


@app.command()
def serve(
    context: typer.Context,
    model: o.StoredModel,
    cases: o.CasesFolder = None,
    fold: o.Fold = None,
    threshold: o.Threshold = None,
    host: o.Host = None,
    port: o.PagePort = None,
    token: o.Token = None,
    upload_mib: o.UploadMib = None,
    unpacked_mib: o.UnpackedMib = None,
    queue: o.Queue = None,
) -> None:
    """Serve a page for second opinions, with a queue for senior review."""
    keras_ad.serve(**{name: value for name, value in context.params.items() if value is not None})


def main() -> None:
    run_app(app)


def _show(trained: "Trained") -> None:
    if trained.metrics:
        typer.echo(f"{trained.summary}\nReport: {trained.report}")
    end(trained.failures)
