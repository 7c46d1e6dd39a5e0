"""A fold's energy. A thread of its own reads the sensors, so that no fault reaches training."""

import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from keras_ad.files import write_json
from keras_ad.runs.energy import COMPONENTS, FoldEnergy, UnknownEnergy, joined
from keras_ad.runs.folder import FoldFolder
from keras_ad.training.job import FoldJob

if TYPE_CHECKING:
    from keras_ad.training.sensors import Sensors

# Not once an epoch: RAPL wraps round within minutes, and the folds beside this one come and go.
SECONDS_BETWEEN_READINGS = 1.0
MOST_SECONDS_TO_WAIT = 10.0

Spans = list[tuple[float, float]]
"""When each epoch began and ended, by `time.monotonic`."""


class Stages(defaultdict[Path, Spans]):
    """Each stage's epochs in this process, under the path of their history."""

    def __init__(self, folder: FoldFolder, meter: "Meter | None") -> None:
        super().__init__(list)
        self._folder, self._meter = folder, meter
        self._earlier: FoldEnergy | UnknownEnergy | None = None

    def go_on_from(self, earlier: FoldEnergy | UnknownEnergy) -> None:
        """With what a killed process had used up to its checkpoint, in all stages."""
        self._earlier = earlier
        for spans in self.values():
            spans.clear()

    def energy(self) -> FoldEnergy | UnknownEnergy:
        if not self._meter:
            return UnknownEnergy(unknown="energy.track was off")
        own = self._meter.record(self[self._folder.first_stage], self[self._folder.history])
        return joined(self._earlier, own) if self._earlier else own


@contextmanager
def metered(job: FoldJob) -> Iterator[Stages]:
    """Record the block's energy. It adds each stage's epochs to what it is given."""
    meter = Meter() if len(job.test) and job.settings.energy.track else None
    stages = Stages(job.folder, meter)
    with meter or nullcontext():
        yield stages
    if len(job.test):
        write_json(job.folder.energy, stages.energy().model_dump())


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
        """At the end; or so far, for a checkpoint."""
        readings = self._readings[:]
        times = self._times[: len(readings)]
        is_reading = readings and self._reader.is_alive() and not self._ended.is_set()
        if self._failure and not is_reading:
            return UnknownEnergy(unknown=f"metering failed ({self._failure})")
        running = np.cumsum([[each[part] for part in COMPONENTS] for each in readings], 0)
        if is_reading and len(times) > 1:
            power = (running[-1] - running[-2]) / (times[-1] - times[-2])
            times.append(time.monotonic())
            running = np.vstack([running, running[-1] + power * (times[-1] - times[-2])])

        def during(spans: Spans) -> list[dict[str, float]]:
            """Power is taken to be steady between two readings, and since the last."""
            ends = np.reshape(spans, (-1, 2))
            used = np.hstack([np.diff(np.interp(ends, times, kwh)) for kwh in running.T])
            return [dict(zip(COMPONENTS, row, strict=True)) for row in used.tolist()]

        sensors = _sensors()
        return FoldEnergy(
            sources=sensors.sources,
            methods=sensors.methods,
            kwh=during([(times[0], times[-1])])[0],
            first_stage=during(first_stage),
            epochs=during(epochs),
        )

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
