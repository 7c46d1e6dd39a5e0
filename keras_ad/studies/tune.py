"""`tune`: from a manifest to the best settings."""

from pathlib import Path

from keras_ad.errors import InputError
from keras_ad.files import claimed
from keras_ad.settings.study import Settings
from keras_ad.studies.tuned import Tuned
from keras_ad.workflows.receipts import receipt_for

OUTPUTS = ("*.json", "*.csv", "best.toml", "settings.*", "trials/*/[!.]*", "crops/*")


def tune(
    manifest: str | Path,
    out: str | Path,
    *,
    settings: Settings | None = None,
    jobs: int | None = None,
) -> Tuned:
    """Search for the settings with the highest validation accuracy, and write `best.toml`.

    Called again, it goes on from each unfinished trial's last epoch.

    Args:
        manifest: As for `train`.
        out: A folder for the search.
        settings: What is not searched, and in `settings.search` what is. `training.epochs` is the
            most that a trial gets.
        jobs: Trials at a time; by default one a core, as far as memory allows.

    Raises:
        InputError: Before any training, if the input is bad or `out` holds something else.
    """
    manifest, out, settings = Path(manifest), Path(out), settings or Settings()
    if settings.recipe == "best":
        raise InputError("--recipe best makes its choices inside each fold. Use `train` with it.")
    receipt = receipt_for(Tuned, manifest, out, settings)
    with claimed(out):
        if tuned := receipt.result():
            return tuned
        from keras_ad.studies.search import plan_and_search

        tuned = plan_and_search(manifest, out, settings, jobs)
        receipt.keep(tuned, OUTPUTS)
    return tuned
