"""What jobs need, what a machine has, and so how many run on it at once."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

from joblib.externals import loky

from keras_ad.errors import InputError
from keras_ad.jobs.gpus import VISIBLE, usable_gpus
from keras_ad.jobs.memory import free_gib

THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS",
    "LOKY_MAX_CPU_COUNT",
)


def cores() -> int:
    """The cores that this process may use, within a container's limit. In a worker, its share."""
    return int(loky.cpu_count())


@dataclass(frozen=True)
class Needs:
    gib: float = 2.0
    """Of each job."""
    gpu: Literal["own", "none", "any"] = "any"
    asked: int | None = None
    """The user's `--jobs`."""
    most: int | None = None
    """How many jobs there are, if that is known."""

    @property
    def limit(self) -> int | None:
        return min(filter(None, (self.asked, self.most)), default=None)


@dataclass(frozen=True)
class Machine:
    cores: int
    gib: float
    gpus: dict[str, bool]
    """Whether each has bfloat16, by its name in `CUDA_VISIBLE_DEVICES`."""
    processor_has_bfloat16: bool

    @classmethod
    def here(cls, *, with_gpus: bool = True) -> Self:
        """Looking for GPUs takes seconds, once, where there is a driver."""
        processor = Path("/proc/cpuinfo")
        bfloat16 = processor.exists() and "avx512_bf16" in processor.read_text()
        return cls(cores(), free_gib(), usable_gpus() if with_gpus else {}, bfloat16)

    @property
    def has_bfloat16(self) -> bool:
        return all(self.gpus.values()) if self.gpus else self.processor_has_bfloat16

    def room_for(self, needs: Needs) -> int:
        """One job a core, or a GPU, as far as memory allows."""
        gpus = len(self.gpus) if needs.gpu == "own" else 0
        return max(1, min(self.cores, gpus or self.cores, int(self.gib / needs.gib)))

    def shares(self, count: int, needs: Needs) -> list[dict[str, str]]:
        """The environment of each of that many workers."""
        threads = dict.fromkeys(THREAD_VARIABLES, str(max(1, self.cores // max(1, count))))
        if gpus := {"own": list(self.gpus), "none": [""], "any": []}[needs.gpu]:
            return [threads | {VISIBLE: gpus[number % len(gpus)]} for number in range(count)]
        return [threads] * count


class JobCount(int):
    """How many jobs run at once. It keeps their needs, from which a cluster finds its own count."""

    needs: Needs

    @classmethod
    def of(cls, needs: Needs, count: int | None = None) -> Self:
        """By default, the count for this machine."""
        if needs.asked is not None and needs.asked < 1:
            raise InputError(f"--jobs is {needs.asked}. Give 1 or more.")
        if count is None:
            count = needs.asked or Machine.here(with_gpus=needs.gpu == "own").room_for(needs)
        self = cls(min(count, needs.most or count))
        self.needs = needs
        return self

    @staticmethod
    def asked_in(jobs: int | None) -> int | None:
        """A count that we chose ourselves is no wish of the user's."""
        return jobs.needs.asked if isinstance(jobs, JobCount) else jobs


def default_jobs(gib_per_job: float) -> int:
    """One job a core of this machine, as far as memory allows."""
    return JobCount.of(Needs(gib_per_job, gpu="none"))
