"""From a request to an accepted case, or a refusal that leaves nothing behind."""

import asyncio

from fastapi import HTTPException, Request
from fastapi.concurrency import run_in_threadpool

from keras_ad.errors import InputError
from keras_ad.serving.app.folder import CaseFolder
from keras_ad.serving.app.form import case_row, scan_need, takes_pictures
from keras_ad.serving.app.limits import Limits, TooLarge
from keras_ad.serving.app.records import Case, now
from keras_ad.serving.app.store import Store
from keras_ad.serving.app.unpacking import find_scan
from keras_ad.serving.app.uploads import receive
from keras_ad.serving.model import StoredModel

SECONDS_TO_WAIT = 30
UNPACKED_AT_ONCE = 2


class Intake:
    def __init__(self, model: StoredModel, store: Store, limits: Limits) -> None:
        self._model, self._store, self._limits = model, store, limits
        self._arriving = 0
        self._unpacking = asyncio.Semaphore(UNPACKED_AT_ONCE)

    async def accept(self, request: Request) -> str:
        """The new case's ID, once it is on disk."""
        # Nothing is awaited between counting the places and taking one.
        if len(self._store.unfinished()) + self._arriving >= self._limits.queue:
            raise HTTPException(
                503,
                f"The queue is full, with {self._limits.queue} cases. Send this one again in "
                f"{SECONDS_TO_WAIT} s.",
                {"Retry-After": str(SECONDS_TO_WAIT)},
            )
        self._arriving += 1
        try:
            with self._store.new_folder() as folder:
                values = await receive(request, folder.upload, self._limits)
                async with self._unpacking:
                    case = await run_in_threadpool(self._checked, folder, values)
                self._store.add(case)
                return case.id
        except InputError as error:
            status = 413 if isinstance(error, TooLarge) else 422
            raise HTTPException(status, folder.without_paths(str(error))) from error
        except OSError as error:
            raise HTTPException(507, f"The server cannot store it: {error.strerror}.") from error
        finally:
            self._arriving -= 1

    def _checked(self, folder: CaseFolder, values: dict[str, str]) -> Case:
        description = self._model.description
        names = sorted(file.name for file in folder.upload.iterdir())
        if names and scan_need(description) == "unused":
            raise InputError("This model takes no scan. Send only its values.")
        scan = find_scan(folder, self._limits, takes_pictures=takes_pictures(description))
        stem = names[0].partition(".")[0] if names else ""
        subject = values.pop("subject", stem or "unnamed")
        case_row(scan, values | {"subject": subject}, description)
        return Case(
            id=folder.path.name,
            subject=subject,
            created=now(),
            model=self._store.model,
            warnings=self._model.warnings,
            scan=str(scan.relative_to(folder.upload)) if scan else None,
            values=values,
        )
