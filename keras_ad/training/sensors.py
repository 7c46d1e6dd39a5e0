"""This process's share of the machine's energy, from CodeCarbon's sensors and power models.

CodeCarbon's trackers are not used. They obey the user's config files, which can send results over
the network; and they take a lock, set signal handlers and count the whole machine for each fold.
"""

import logging
import os
import re
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

# Before the import, which already logs.
logging.getLogger("codecarbon").disabled = True

from codecarbon.core import cpu, util  # noqa: E402
from codecarbon.core.units import Time  # noqa: E402
from codecarbon.external.hardware import CPU, GPU  # noqa: E402
from codecarbon.external.ram import RAM  # noqa: E402

from keras_ad.runs.energy import Source  # noqa: E402

JOULES_PER_KWH = 3.6e6
RAPL_FOLDER = "/sys/class/powercap/intel-rapl/subsystem"
SECONDS_FOR_RAPL_TO_MOVE = 0.01


class Sensors:
    """Each reading covers the time since the one before."""

    def __init__(self) -> None:
        self.sources: dict[str, Source] = {"cpu": "measured", "gpu": "measured", "ram": "estimated"}
        self._rapl, self._gpus, self._ram_watts = _rapl(), _gpus(), RAM().total_power().W
        self._threads = psutil.cpu_count()
        self.methods = {
            "cpu": "the processor's RAPL counters",
            "gpu": ", ".join(f"sensor of {gpu.get_static_details()['name']}" for gpu in self._gpus),
            "ram": f"{self._ram_watts:g} W for all memory, shared by {self._threads} threads",
        }
        if not self._rapl:
            self._thread_watts, name = _watts_per_thread()
            self.sources["cpu"] = "estimated"
            self.methods["cpu"] = f"{self._thread_watts:.3g} W for each busy thread of {name}"
        if not self._gpus:
            self.sources["gpu"], self.methods["gpu"] = "no GPU", "nothing to meter"
        self._clocks = _clocks()
        self._gpu_users: list[dict[int, float]] = [{} for _ in self._gpus]

    def read(self) -> dict[str, float]:
        """In kWh."""
        before, self._clocks = self._clocks, _clocks()
        seconds, own, busy = (now - then for now, then in zip(self._clocks, before, strict=True))
        share = _share(own, busy)
        if self._rapl:
            processor = share * self._rapl.measure_power_and_energy(seconds)[1].kWh
        else:
            processor = own * self._thread_watts / JOULES_PER_KWH
        graphics = sum(
            gpu.delta(Time(seconds))["delta_energy_consumption"].kWh * self._share_of(number, share)
            for number, gpu in enumerate(self._gpus)
        )
        # Not by `share`: an estimate would then depend on what else the machine was doing.
        memory = own / self._threads * self._ram_watts / JOULES_PER_KWH
        return {"cpu": processor, "gpu": graphics, "ram": memory}

    def _share_of(self, gpu: int, share_of_machine: float) -> float:
        """By CPU time among the GPU's processes, since an idle worker stays on its list."""
        before = self._gpu_users[gpu]
        listed = self._gpus[gpu]._get_compute_processes()
        now = self._gpu_users[gpu] = _cpu_seconds(process["pid"] for process in listed)
        if not now:  # The GPU is idle, or a container hides who uses it.
            return share_of_machine
        used = {pid: seconds - before.get(pid, seconds) for pid, seconds in now.items()}
        return _share(used.get(os.getpid(), 0), sum(used.values()))


def _share(own: float, everyone: float) -> float:
    # The machine's time comes in whole ticks, so it can fall short of our own.
    return own / max(own, everyone) if own else 0


def _clocks() -> tuple[float, float, float]:
    """Seconds on the wall, of this process's CPU time, and of the machine's."""
    times = psutil.cpu_times()._asdict()
    busy = sum(times.get(kind, 0) for kind in ("user", "nice", "system", "irq", "softirq"))
    return time.monotonic(), time.process_time(), busy


def _cpu_seconds(pids: Iterable[int]) -> dict[int, float]:
    seconds = {}
    for pid in pids:
        with suppress(psutil.Error):
            seconds[pid] = sum(psutil.Process(pid).cpu_times()[:2])
    return seconds


def _rapl() -> CPU | None:
    if not cpu.is_rapl_available(RAPL_FOLDER):
        return None
    counters = CPU(output_dir="", mode="intel_rapl", model="", tdp=0, rapl_dir=RAPL_FOLDER)
    counters.start()
    # A virtual machine may show counters that stand still.
    time.sleep(SECONDS_FOR_RAPL_TO_MOVE)
    _, energy = counters.measure_power_and_energy(SECONDS_FOR_RAPL_TO_MOVE)
    return counters if energy.kWh else None


def _gpus() -> list[Any]:
    visible = os.environ.get("CUDA_VISIBLE_DEVICES", os.environ.get("ROCR_VISIBLE_DEVICES"))
    found = GPU.from_utils(None if visible is None else visible.replace(",", " ").split())
    gpus = [gpu for gpu in found.devices.devices if gpu.gpu_index in (found.gpu_ids or ())]
    if any(gpu.last_energy is None and gpu._read_power_watts() is None for gpu in gpus):
        raise OSError("a GPU reports neither its energy nor its power")
    return gpus


def _watts_per_thread() -> tuple[float, str]:
    """CodeCarbon's model of one process, in which power grows evenly up to the rated power."""
    rated = _RatedPower()
    if not rated.tdp:
        return cpu.DEFAULT_POWER_PER_CORE, f"{rated.model}, whose rated power is not known"
    return rated.tdp * util.count_physical_cpus() / psutil.cpu_count(), rated.model


class _RatedPower(cpu.TDP):
    def _main(self) -> tuple[str, int]:
        # CodeCarbon's own way to the name keeps a core busy for over a second.
        info = Path("/proc/cpuinfo")
        line = re.search(r"model name\s*: (.+)", info.read_text() if info.exists() else "")
        name = line[1] if line else util.detect_cpu_model() or "an unnamed processor"
        return name, self._get_cpu_power_from_registry(name) or 0
