"""The sensors on invented hardware, the meter on invented sensors, and CodeCarbon itself once."""

import json
import os
import subprocess
import sys
import threading
from types import SimpleNamespace

import pytest

from keras_ad import load_settings
from keras_ad.runs.energy import read_energy
from keras_ad.runs.folder import FoldFolder
from keras_ad.training import meter, sensors

JOULES_PER_KWH = 3.6e6
OTHER_PID = -1


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """RAPL counters, a GPU and clocks, which move only when told to."""
    from codecarbon.core import gpu, gpu_nvidia

    package = tmp_path / "powercap" / "intel-rapl:0"
    package.mkdir(parents=True)
    (package / "name").write_text("package-0")
    (package / "max_energy_range_uj").write_text("1e9")
    state = SimpleNamespace(clocks=(0, 0, 0), cpu_joules=0, gpu_joules=0, gpu_users={})

    def advance(seconds=0, own=0, busy=0, cpu_joules=0, gpu_joules=0):
        state.clocks = tuple(map(sum, zip(state.clocks, (seconds, own, busy), strict=True)))
        state.cpu_joules += cpu_joules
        state.gpu_joules += gpu_joules
        (package / "energy_uj").write_text(str(state.cpu_joules % 1000 * 1e6))

    state.advance = advance
    advance()
    state.nvml = SimpleNamespace(
        NVMLError=OSError,
        nvmlInit=lambda: None,
        nvmlDeviceGetCount=lambda: 1,
        nvmlDeviceGetHandleByIndex=lambda index: index,
        nvmlDeviceGetName=lambda _: "Card",
        nvmlDeviceGetUUID=lambda _: "GPU-0",
        nvmlDeviceGetEnforcedPowerLimit=lambda _: 300_000,
        nvmlDeviceGetMemoryInfo=lambda _: SimpleNamespace(total=1),
        nvmlDeviceGetTotalEnergyConsumption=lambda _: 1000 * state.gpu_joules,
        nvmlDeviceGetComputeRunningProcesses=lambda _: [
            SimpleNamespace(pid=pid, usedGpuMemory=1) for pid in state.gpu_users
        ],
    )
    for name in ("CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(gpu, "PYNVML_AVAILABLE", True)
    monkeypatch.setattr(gpu, "AMDSMI_AVAILABLE", False)
    monkeypatch.setattr(gpu_nvidia, "pynvml", state.nvml)
    monkeypatch.setattr(sensors, "RAPL_FOLDER", str(package.parent))
    monkeypatch.setattr(sensors, "time", SimpleNamespace(sleep=lambda _: advance(cpu_joules=1)))
    monkeypatch.setattr(sensors, "_clocks", lambda: state.clocks)
    monkeypatch.setattr(sensors, "_cpu_seconds", lambda pids: {p: state.gpu_users[p] for p in pids})
    monkeypatch.setattr(sensors.RAM, "_calculate_ram_power", lambda *_: 16)
    monkeypatch.setattr(sensors.psutil, "cpu_count", lambda **_: 16)
    return state


def joules(reading):
    return {part: round(kwh * JOULES_PER_KWH, 2) for part, kwh in reading.items()}


@pytest.mark.parametrize(("own", "share"), [(1, 0.25), (3, 0.75), (4.01, 1), (0, 0)])
def test_the_machines_readings_are_shared_by_cpu_time(machine, own, share):
    ours = sensors.Sensors()
    for _ in range(2):  # The second time, RAPL's counter wraps round.
        machine.advance(seconds=2, own=own, busy=4, cpu_joules=600, gpu_joules=400)
        assert joules(ours.read()) == {"cpu": 600 * share, "gpu": 400 * share, "ram": own}
    assert ours.sources == {"cpu": "measured", "gpu": "measured", "ram": "estimated"}


@pytest.mark.parametrize(
    ("users", "share"),
    [
        ({os.getpid(): 1}, 1),
        ({os.getpid(): 1, OTHER_PID: 1}, 0.5),
        ({os.getpid(): 1, OTHER_PID: 0}, 1),
        ({OTHER_PID: 1}, 0),
    ],
)
def test_a_gpu_is_shared_only_among_those_who_work_on_it(machine, users, share):
    machine.gpu_users = dict.fromkeys(users, 0)
    ours = sensors.Sensors()
    ours.read()
    machine.gpu_users = users
    machine.advance(seconds=1, own=1, busy=16, gpu_joules=400)
    assert joules(ours.read())["gpu"] == 400 * share


def test_still_counters_mean_an_estimate_and_a_hidden_gpu_is_none(machine, monkeypatch):
    monkeypatch.setattr(sensors.time, "sleep", lambda _: None)
    monkeypatch.setattr(sensors._RatedPower, "_main", lambda _: ("Chip", 80))
    monkeypatch.setattr(sensors.util, "count_physical_cpus", lambda: 2)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    ours = sensors.Sensors()
    machine.advance(seconds=2, own=3, busy=6, gpu_joules=400)
    assert joules(ours.read()) == {"cpu": 30, "gpu": 0, "ram": 3}
    assert ours.sources == {"cpu": "estimated", "gpu": "no GPU", "ram": "estimated"}


def fail(*_):
    raise OSError("the driver is gone")


def test_a_gpu_without_sensors_is_not_measured_as_zero(machine):
    machine.nvml.nvmlDeviceGetTotalEnergyConsumption = machine.nvml.nvmlDeviceGetPowerUsage = fail
    with pytest.raises(OSError, match="neither its energy nor its power"):
        sensors.Sensors()


@pytest.fixture
def fold(tmp_path, monkeypatch):
    """Meters a fold of ten seconds with two stages, on a sensor that reads as told."""

    def run(read, test=(1,), **changes):
        fake = SimpleNamespace(read=read, sources={}, methods={})
        monkeypatch.setattr(meter, "_sensors", lambda: fake)
        monkeypatch.setattr(meter, "time", SimpleNamespace(monotonic=iter([0, 10]).__next__))
        monkeypatch.setattr(meter, "SECONDS_BETWEEN_READINGS", 60)
        folder, settings = FoldFolder(tmp_path), load_settings(changes={"energy": changes})
        with meter.metered(SimpleNamespace(folder=folder, settings=settings, test=test)) as stages:
            stages[folder.first_stage].append((1, 2))
            stages[folder.history].extend([(3, 5), (5, 9)])
        return read_energy(folder)

    return run


def test_epochs_of_both_stages_get_their_part_and_earlier_use_is_left_out(fold):
    readings = iter([{"cpu": 99, "gpu": 99, "ram": 99}, {"cpu": 10, "gpu": 0, "ram": 20}])
    record = fold(readings.__next__)
    assert record.kwh == {"cpu": 10, "gpu": 0, "ram": 20}
    assert record.first_stage == [{"cpu": 1, "gpu": 0, "ram": 2}]
    assert [epoch["cpu"] for epoch in record.epochs] == [2, 4]


def test_no_fault_of_a_sensor_stops_a_fold(fold, monkeypatch):
    assert "the driver is gone" in fold(fail).unknown
    assert "nan" in fold(lambda: {"cpu": float("nan")}).unknown
    monkeypatch.setattr(meter, "MOST_SECONDS_TO_WAIT", 0.01)
    released = threading.Event()
    assert "did not answer" in fold(released.wait).unknown
    released.set()


def test_trials_and_untracked_folds_read_no_sensor(fold, tmp_path):
    fold(fail, test=())
    assert not any(tmp_path.iterdir())
    assert fold(fail, track=False).unknown == "energy.track was off"


REAL = """
import json, signal, sys, time
from keras_ad.training import meter

def refuse(event, arguments):
    if event.startswith("socket.") or event == "open" and "codecarbon." in str(arguments[0]):
        attempts.append(event)
        raise OSError(event)

attempts, handler = [], signal.getsignal(signal.SIGTERM)
sys.addaudithook(refuse)
meter._sensors()
with meter.Meter() as running:
    until = time.process_time() + 0.1
    while time.process_time() < until:
        pass
assert not attempts and signal.getsignal(signal.SIGTERM) == handler
print(running.record([], []).model_dump_json())
"""


def test_codecarbon_opens_no_socket_config_or_lock_and_prints_nothing(tmp_path):
    config = tmp_path / ".codecarbon.config"
    config.write_text("[codecarbon]\nsave_to_api = true\nsave_to_file = true\n")
    homes = dict.fromkeys(["HOME", "TMPDIR"], str(tmp_path))
    ended = subprocess.run(
        [sys.executable, "-c", REAL],
        cwd=tmp_path,
        env=os.environ | homes | {"CODECARBON_LOG_LEVEL": "debug"},
        capture_output=True,
        text=True,
    )
    assert ended.stderr == ""
    kwh = json.loads(ended.stdout)["kwh"]
    assert kwh["cpu"] > 0 and kwh["ram"] > 0
    assert list(tmp_path.iterdir()) == [config]
