"""Quick stand-ins for a worker's slow jobs, so that a test can afford dozens of runs."""

import shutil

import numpy as np
from matplotlib.figure import Figure
from PIL import Image
from scipy.special import softmax

from keras_ad.cohorts.columns import VOLUME_LIMITS
from keras_ad.files import write_json, write_text
from keras_ad.imaging.scan_folders import PREVIEW, VOLUME_FILES, ScanFolder, ScanResult
from keras_ad.imaging.scans import load_scan
from keras_ad.jobs import Workers
from keras_ad.training.job import run_fold_job
from keras_ad.workflows import pending


def stand_in(monkeypatch, with_network=lambda job: False, train=lambda job: False):
    """The two conditions say which folds get a model that loads, and which really train."""

    def do(function, job):
        if isinstance(job, ScanFolder):
            return keep_as_aligned(job)
        if function is not run_fold_job or train(job):
            return function(job)
        fit_nearest_mean(job)
        if len(job.test) and with_network(job):
            save_untrained_network(job)
        return None

    monkeypatch.setattr(Workers, "run", lambda _, f, jobs, *__: ((j, do(f, j)) for j in jobs))
    # Threads cannot change once TensorFlow has started, and precision would outlast the test.
    monkeypatch.setattr("keras_ad.backend._share_threads", lambda *_: None)
    monkeypatch.setattr("keras_ad.backend.chosen_precision", lambda _: "float32")
    _spare_repeated_work(monkeypatch)


def _spare_repeated_work(monkeypatch):
    """A run's own page gets no pictures, and a paper's runs share their plans and baselines."""
    for drawing in ("roc_and_confusion", "learning_curves"):
        monkeypatch.setattr(f"keras_ad.reports.figures.{drawing}", lambda *_: Figure((0.1, 0.1)))
    monkeypatch.setattr(pending, "draw_inputs", lambda _: Figure((0.1, 0.1)))
    monkeypatch.setattr("keras_ad.reports.exhibits.DOTS_PER_INCH_IN_PRINT", 30)
    monkeypatch.setattr("keras_ad.evaluation.intervals.RESAMPLES", 100)
    plan = _remembered(
        pending.Listing.plan,
        lambda listing, settings, store: (listing.rows.to_csv(), repr(settings), store.folder),
    )
    baseline = _remembered(
        pending.baseline_predictions,
        lambda rows, values, splits, _: (rows.to_csv(), values.to_csv(), splits.to_csv()),
    )
    monkeypatch.setattr(pending.Listing, "plan", plan)
    monkeypatch.setattr(pending, "baseline_predictions", baseline)


def _remembered(function, key):
    """`functools.cache` for arguments that cannot be hashed, and that `key` tells apart."""
    answers = {}

    def answer(*arguments):
        if (known := key(*arguments)) not in answers:
            answers[known] = function(*arguments)
        return answers[known]

    return answer


def write_fold(job, probabilities_of, val_accuracy, val_loss=1):
    """The files of a finished fold, with a model that cannot be loaded."""
    epoch = dict.fromkeys(["epoch", "loss", "accuracy", "seconds"], 1)
    write_json(job.folder.history, [epoch | {"val_accuracy": val_accuracy, "val_loss": val_loss}])
    if len(job.test):
        write_text(job.folder.model, "none")
        write_json(job.folder.record, {})
        write_json(job.folder.validation_probabilities, probabilities_of(job.validation).tolist())
        write_json(job.folder.probabilities, probabilities_of(job.test).tolist())


def fit_nearest_mean(job):
    """In place of a network: a classifier that does learn, from the inputs that the job holds."""

    def flat(examples):
        inputs = [array.reshape(len(examples), -1) for array in examples.inputs().values()]
        return np.nan_to_num(np.hstack(inputs))

    train, classes = flat(job.train), range(len(job.settings.people.classes))
    means = np.array([train[job.train.labels == label].mean(0) for label in classes])
    # Inputs count by how well they tell the classes apart.
    weights = means.var(0) / (train.var(0) + 1e-6) ** 2

    def probabilities_of(examples):
        distances = (flat(examples)[:, None] - means) ** 2 @ weights
        return softmax(-distances / (distances.mean() + 1e-9), axis=1)

    given, labels = probabilities_of(job.validation), job.validation.labels
    loss = -np.log(given[np.arange(len(labels)), labels]).mean()
    write_fold(job, probabilities_of, float((given.argmax(1) == labels).mean()), float(loss))


def save_untrained_network(job):
    from keras_ad.training.fold import new_model

    new_model(job, seed=job.number, earlier=None).save(job.folder.model)


def keep_as_aligned(folder):
    """In place of registration, for invented heads that lie in MNI space already."""
    scan = load_scan(folder.image, needs_orientation=True)
    folder.path.mkdir(parents=True, exist_ok=True)
    for name in VOLUME_FILES.values():
        shutil.copyfile(folder.image, folder.path / name)
    Image.new("RGB", (8, 8)).save(folder.path / PREVIEW)
    size = 1 + np.asarray(scan.dataobj).std() / np.asarray(scan.dataobj).max()
    volumes = {name: float(3 * size * limits.lowest) for name, limits in VOLUME_LIMITS.items()}
    result = ScanResult(
        files=[*VOLUME_FILES.values(), PREVIEW], volumes=volumes, icv_source="skull"
    )
    folder.finish(result)
    return result
