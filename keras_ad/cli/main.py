"""The `keras-ad` command."""

import threading
from contextlib import suppress
from typing import TYPE_CHECKING

import typer

import keras_ad
from keras_ad.cli import options as o
from keras_ad.cli.endings import end, run_app, show_exhibits

if TYPE_CHECKING:
    from keras_ad.workflows.train import Trained

app = typer.Typer(
    help="From Alzheimer's MRI downloads to cross-validated results. Research use only.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)


@app.command()
def demo(out: o.OutFolder, jobs: o.Jobs = None) -> None:
    """Run the whole pipeline on a small invented cohort."""
    _show(keras_ad.demo(out, jobs=jobs))


@app.command()
def run(
    context: typer.Context,
    sources: o.Sources,
    out: o.OutFolder,
    images: o.Images = None,
    aligned: o.Aligned = False,
    blank_impossible: o.BlankImpossible = None,
    pool_oasis: o.PoolOasis = None,
    task: o.Task = None,
    label: o.Label = None,
    visits: o.Visits = None,
    where: o.Where = None,
    balance: o.Balance = None,
    match: o.Match = None,
    model: o.Model = None,
    recipe: o.Recipe = None,
    inputs: o.Inputs = None,
    split: o.Split = None,
    folds: o.Folds = None,
    epochs: o.Epochs = None,
    seed: o.Seed = None,
    config: o.Config = None,
    assignments: o.Assignments = None,
    jobs: o.Jobs = None,
) -> None:
    """Go from a download to a report: manifest, preprocess and train."""
    settings = o.settings_from(context.params)
    _show(keras_ad.run(sources, out, images=images, aligned=aligned, settings=settings, jobs=jobs))


@app.command()
def manifest(
    context: typer.Context,
    sources: o.Sources,
    out: o.OutFile,
    images: o.Images = None,
    aligned: o.Aligned = False,
    blank_impossible: o.BlankImpossible = None,
    pool_oasis: o.PoolOasis = None,
    task: o.Task = None,
    label: o.Label = None,
    visits: o.Visits = None,
    where: o.Where = None,
    balance: o.Balance = None,
    match: o.Match = None,
    seed: o.Seed = None,
    config: o.Config = None,
    assignments: o.Assignments = None,
) -> None:
    """List a download's scans with their clinical values."""
    settings = o.settings_from(context.params)
    keras_ad.manifest(
        sources, out, images=images, aligned=aligned, people=settings.people, seed=settings.seed
    )


@app.command()
def preprocess(
    context: typer.Context,
    manifest: o.Manifest,
    out: o.OutFolder,
    config: o.Config = None,
    assignments: o.Assignments = None,
    jobs: o.Jobs = None,
) -> None:
    """Strip, register, measure and check each scan."""
    settings = o.settings_from(context.params).preprocess
    end(keras_ad.preprocess(manifest, out, settings=settings, jobs=jobs).failures)


@app.command()
def train(
    context: typer.Context,
    manifest: o.Manifest,
    out: o.OutFolder,
    task: o.Task = None,
    label: o.Label = None,
    visits: o.Visits = None,
    where: o.Where = None,
    balance: o.Balance = None,
    match: o.Match = None,
    model: o.Model = None,
    recipe: o.Recipe = None,
    inputs: o.Inputs = None,
    split: o.Split = None,
    folds: o.Folds = None,
    epochs: o.Epochs = None,
    seed: o.Seed = None,
    config: o.Config = None,
    assignments: o.Assignments = None,
    jobs: o.Jobs = None,
) -> None:
    """Cross-validate a network, and write its report."""
    _show(keras_ad.train(manifest, out, settings=o.settings_from(context.params), jobs=jobs))


@app.command()
def report(runs: o.Runs, out: o.ComparisonFolder = None) -> None:
    """Compare finished runs, or write one run's report anew."""
    written = keras_ad.report(runs, out)
    show_exhibits(written.tables, written.page)


@app.command()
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
    show_exhibits(explained.exhibits, explained.page)


@app.command()
def tune(
    context: typer.Context,
    manifest: o.Manifest,
    out: o.OutFolder,
    task: o.Task = None,
    label: o.Label = None,
    visits: o.Visits = None,
    where: o.Where = None,
    balance: o.Balance = None,
    match: o.Match = None,
    model: o.Model = None,
    recipe: o.Recipe = None,
    inputs: o.Inputs = None,
    split: o.Split = None,
    folds: o.Folds = None,
    epochs: o.Epochs = None,
    seed: o.Seed = None,
    config: o.Config = None,
    assignments: o.Assignments = None,
    jobs: o.Jobs = None,
) -> None:
    """Search for settings with Hyperband, on people who are then never tested."""
    tuned = keras_ad.tune(manifest, out, settings=o.settings_from(context.params), jobs=jobs)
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
    from keras_ad.reports.scores import as_text

    if trained.metrics:
        typer.echo(f"{as_text(trained.metrics)}\nReport: {trained.report}")
    end(trained.failures)
