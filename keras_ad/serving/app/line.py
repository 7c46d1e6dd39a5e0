"""The cases, one at a time and in order of arrival, from upload to heat map."""

import shutil
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial
from operator import call
from typing import Self, TypeVar

import numpy as np
import pandas as pd

from keras_ad.errors import InputError
from keras_ad.jobs import Failure, Workers
from keras_ad.serving.app import heat
from keras_ad.serving.app.drawing import draw_attention, draw_evidence, draw_gradcam
from keras_ad.serving.app.findings import answer_of, volumes_of
from keras_ad.serving.app.folder import QC_PICTURE
from keras_ad.serving.app.identity import model_fingerprint
from keras_ad.serving.app.preparing import prepare
from keras_ad.serving.app.records import Case, HeatMap
from keras_ad.serving.app.store import Store
from keras_ad.serving.cases import Cases
from keras_ad.serving.model import StoredModel
from keras_ad.serving.predictor import Predictor

Result = TypeVar("Result")

SECONDS_BETWEEN_LOOKS = 0.2


class _Deleted(Exception):
    """The case in hand is gone."""


class Line:
    """The store is the queue, so a new server goes on where the last one ended.

    Scans are opened only in workers: one that exhausts the memory costs only its own case, and
    deleting a case can stop the work on it.
    """

    def __init__(self, model: StoredModel, store: Store, threshold: float) -> None:
        self._model, self._store, self._threshold = model, store, threshold

    def __enter__(self) -> Self:
        self._stack = ExitStack()
        self._predictor = self._stack.enter_context(Predictor(self._model))
        self._preparer = self._stack.enter_context(Workers(1))
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def run(self, goes_on: Callable[[], bool]) -> None:
        # The worker imports this module now, so that the first case does not wait for that.
        list(self._preparer.run(repr, [Line]))
        while goes_on():
            self.finish_all()
            time.sleep(SECONDS_BETWEEN_LOOKS)

    def finish_all(self) -> None:
        """Raises `InputError` if the model's files have changed. The case then stays queued."""
        while unfinished := self._store.unfinished():
            if case := self._store.get(unfinished[0]):
                with suppress(_Deleted):
                    self._finish(case)
                folder = self._store.folder(case.id)
                # A worker may have written more after the case's files were removed.
                spare = folder.work if self._store.has(case.id) else folder.path
                shutil.rmtree(spare, ignore_errors=True)

    def _finish(self, case: Case) -> None:
        folder, description = self._store.folder(case.id), self._model.description
        self._check_model()
        self._predictor.get_ready()
        try:
            self._update(case, stage="explaining" if case.answer else "preparing")
            cases = self._in_preparer(case, partial(prepare, case, description, folder))
            row = cases.rows.iloc[0]
            self._update(case, has_qc_picture=(folder.pictures / QC_PICTURE).is_file())
            if pd.notna(row["reason"]):
                raise InputError(row["reason"])
            self._update(case, stage="explaining" if case.answer else "predicting")
            probabilities = self._predictor.probabilities(cases)
            if not np.isfinite(probabilities).all():
                raise InputError("The model's answer is not a number. Check the values.")
            # An answer from before a restart may have been reviewed, and stays.
            answer = case.answer or answer_of(probabilities, description, self._threshold)
            volumes = volumes_of(cases.rows, description)
        # More than `InputError`: a case that ended the server would do so at every start.
        except (LookupError, OSError, TypeError, ValueError) as error:
            self._check_model()
            if case.answer:
                self._update(case, stage="done", no_heat_map=self._shown(error, case))
            else:
                self._update(case, stage="failed", reason=self._shown(error, case))
            return
        self._check_model()
        self._update(case, stage="explaining", answer=answer, notes=row["notes"], volumes=volumes)

        outcome: dict[str, object]
        try:
            outcome = {"heat_map": self._heat_map(case, cases, probabilities)}
        except (InputError, OSError) as error:
            outcome = {"no_heat_map": self._shown(error, case)}
        self._check_model()
        self._update(case, stage="done", **outcome)

    def _heat_map(self, case: Case, cases: Cases, probabilities: np.ndarray) -> HeatMap:
        folder, description = self._store.folder(case.id), self._model.description
        if not description.images or not case.scan:
            raise InputError("The network saw no image.")
        if description.recipe == "best":
            evidence = self._predictor.run(partial(heat.evidence, cases))
            return self._in_preparer(case, partial(draw_evidence, cases, evidence, folder))
        if not description.kind.sees_slices:
            attention = self._predictor.run(partial(heat.attention, cases))
            return self._in_preparer(case, partial(draw_attention, cases, attention, folder))
        # Gradients cost several times as much as an answer, so one typical fold stands for all.
        by_fold = probabilities.mean(axis=1)
        place = np.abs(by_fold - by_fold.mean(axis=0)).sum(axis=1).argmin()
        fold, label = description.folds[place], int(by_fold.mean(axis=0).argmax())
        maps = self._predictor.run(partial(heat.gradcam, cases.examples(fold), fold, label))
        name, shares = description.classes[label], probabilities[place, :, label]
        return self._in_preparer(
            case, partial(draw_gradcam, cases, maps, fold, name, shares, folder)
        )

    def _in_preparer(self, case: Case, job: Callable[[], Result]) -> Result:
        ((_, outcome),) = self._preparer.run(call, [job], partial(self._check_case, case))
        if isinstance(outcome, Failure):
            raise InputError(outcome.reason)
        return outcome

    def _update(self, case: Case, **fields: object) -> None:
        self._check_case(case)
        self._store.update(case.id, **fields)

    def _check_case(self, case: Case) -> None:
        if not self._store.has(case.id):
            raise _Deleted

    def _check_model(self) -> None:
        """The worker reads the weights for each case, and training may have replaced them."""
        if model_fingerprint(self._model) != self._store.model:
            raise InputError(
                f"{self._model.path} has changed, and its answers would be mixed with the old "
                "model's. Start the server again."
            )

    def _shown(self, error: Exception, case: Case) -> str:
        message = str(error).replace(str(self._model.path), self._model.path.name)
        return self._store.folder(case.id).without_paths(message)
