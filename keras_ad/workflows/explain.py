"""From a finished run to what its network relies on."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, NewType

from keras_ad.files import claimed
from keras_ad.runs.finished import FinishedRun
from keras_ad.workflows.receipts import receipt_on_run

if TYPE_CHECKING:
    from keras_ad.reports.exhibits import Exhibit

PAGE = "explanation.html"

Explanation = NewType("Explanation", str)


@dataclass(frozen=True)
class Explained:
    page: Path
    summary: str
    """As the command prints it."""
    _make_exhibits: Callable[[], list["Exhibit"]] = field(compare=False, repr=False)

    @property
    def exhibits(self) -> list["Exhibit"]:
        """A receipt holds no figure, so after one they are drawn when they are first asked for."""
        return self._make_exhibits()


def explain(
    run: str | Path,
    *,
    manifest: str | Path | None = None,
    shuffles: int | None = None,
    subjects: Sequence[str] = (),
    people: int | None = None,
    slices: int | None = None,
    evaluations: int | None = None,
    jobs: int | None = None,
) -> Explained:
    """Show what a run's network relies on, each person by the fold that held them out.

    The multi-ROI network's features and regions are ranked. A 2D network's slices get Grad-CAM++
    and SHAP maps. A run of `--recipe best` gets each input's and each cell's share of its log-odds.
    All goes to `explanation/` in the run folder, and finished work is not repeated.

    Args:
        run: A finished run folder.
        manifest: Where the run's manifest is now, if it has moved.
        shuffles: Multi-ROI: how often each input is shuffled for its permutation importance (3).
        subjects: 2D: the people to explain, in place of a draw.
        people: 2D: how many test people to draw from each class (3).
        slices: 2D: how many slices of each person (3).
        evaluations: 2D: how often SHAP may evaluate the network for one slice (400).
        jobs: Folds or slices at a time; by default one a core, as far as memory allows.

    Raises:
        InputError: If the run is not finished, its models or data are gone or changed, an option
            is for another network, or a person was not tested.
    """
    finished = FinishedRun.read(Path(run))
    folder, page = finished.folder.path, finished.folder.explanation / PAGE
    subjects = [subjects] if isinstance(subjects, str) else list(subjects)
    counts = {"people": people, "slices": slices, "evaluations": evaluations}
    given = {name: count for name, count in counts.items() if count is not None}
    receipt = receipt_on_run(Explanation, finished, manifest, folder, shuffles, subjects, given)

    def make(target: Path) -> list["Exhibit"]:
        from keras_ad.workflows.explaining import explain_run

        return explain_run(finished, target, manifest, shuffles, subjects, given, jobs)

    @cache
    def make_aside() -> list["Exhibit"]:
        with claimed(folder), TemporaryDirectory() as elsewhere:
            return make(Path(elsewhere, PAGE))

    with claimed(folder):
        if summary := receipt.result():
            return Explained(page, summary, make_aside)
        exhibits = make(page)
        summary = Explanation("\n\n".join(exhibit.as_text() for exhibit in exhibits))
        receipt.keep(summary, [f"{page.parent.name}/*"])
    return Explained(page, summary, exhibits.copy)
