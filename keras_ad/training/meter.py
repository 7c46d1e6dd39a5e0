"""A fold's energy. A thread of its own reads the sensors, so that no fault reaches training."""

import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from keras_ad.files import write_json
from keras_ad.runs.energy import COMPONENTS, FoldEnergy, UnknownEnergy
from keras_ad.training.job import FoldJob

if TYPE_CHECKING:
    from keras_ad.training.sensors import Sensors

# Not once an epoch: RAPL wraps round within minutes, and the folds beside this one come and go.
SECONDS_BETWEEN_READINGS = 1.0
MOST_SECONDS_TO_WAIT = 10.0

Spans = list[tuple[float, float]]
"""When each epoch began and ended, by `time.monotonic`."""


@contextmanager
def metered(job: FoldJob) -> Iterator[dict[Path, Spans]]:
    """Record the block's energy. It adds each stage's epochs, under the path of their history."""
    stages: dict[Path, Spans] = defaultdict(list)
    if not len(job.test):
        yield stages
        return
    record: FoldEnergy | UnknownEnergy = UnknownEnergy(unknown="energy.track was off")
    if job.settings.energy.track:
        with Meter() as meter:
            yield stages
        record = meter.record(stages[job.folder.first_stage], stages[job.folder.history])
    else:
        yield stages
    with suppress(OSError):
        write_json(job.folder.energy, record.model_dump())


class Meter:
    def __init__(self) -> None:
        self._times: list[float] = []
        self._readings: list[dict[str, float]] = []
        self._failure: str | None = f"the sensors did not answer in {MOST_SECONDS_TO_WAIT:g} s"
        self._ended = threading.Event()
        self._reader = threading.Thread(target=self._read_until_ended, daemon=True)

    def __enter__(self) -> "Meter":
        try:
            self._reader.start()
        except RuntimeError as error:
            self._failure = str(error)
        return self

    def __exit__(self, *_: object) -> None:
        self._ended.set()
        if self._reader.is_alive():
            self._reader.join(MOST_SECONDS_TO_WAIT)

    def record(self, first_stage: Spans, epochs: Spans) -> FoldEnergy | UnknownEnergy:
        if self._failure:
            return UnknownEnergy(unknown=f"metering failed ({self._failure})")
        sensors = _sensors()
        (whole,) = self._during([(self._times[0], self._times[-1])])
        return FoldEnergy(
            sources=sensors.sources,
            methods=sensors.methods,
            kwh=whole,
            first_stage=self._during(first_stage),
            epochs=self._during(epochs),
        )

    def _during(self, spans: Spans) -> list[dict[str, float]]:
        """Power is taken to be steady between two readings."""
        running = np.cumsum([[each[part] for part in COMPONENTS] for each in self._readings], 0)
        ends = np.reshape(spans, (-1, 2))
        used = np.hstack([np.diff(np.interp(ends, self._times, kwh)) for kwh in running.T])
        return [dict(zip(COMPONENTS, row, strict=True)) for row in used.tolist()]

    def _read_until_ended(self) -> None:
        try:
            sensors = _sensors()
            self._take(sensors)  # What came before this fold; only differences are used.
            while not self._ended.wait(SECONDS_BETWEEN_READINGS):
                self._take(sensors)
            self._take(sensors)
            self._failure = None
        except Exception as error:
            self._failure = f"{type(error).__name__}: {error}"

    def _take(self, sensors: "Sensors") -> None:
        reading = sensors.read()
        if not all(0 <= kwh < np.inf for kwh in reading.values()):
            raise ValueError(f"a sensor read {reading}")
        self._times.append(time.monotonic())
        self._readings.append(reading)


@cache
def _sensors() -> "Sensors":
    from keras_ad.training.sensors import Sensors

    return Sensors()
