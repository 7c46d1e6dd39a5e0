"""A seat is the share of one machine's cores and GPUs on which one job runs at a time."""

import pickle
from collections import Counter
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

from keras_ad.jobs.cluster import BFLOAT16, current, has_bfloat16
from keras_ad.jobs.machine import JobCount, Machine
from keras_ad.jobs.process import Process, start_trackers

if TYPE_CHECKING:
    from keras_ad.jobs.scheduler import RemoteProcess, Scheduler


@dataclass(eq=False)
class Seat:
    start: Callable[[], "Process | RemoteProcess"]
    address: str | None = None
    """Of its Dask worker."""
    is_lost: bool = False
    jobs_begun: int = 0
    """By its present process."""
    _process: "Process | RemoteProcess | None" = None

    def submit(self, function: Callable[[Any], Any], item: Any) -> Future[Any]:
        self._process = self._process or self.start()
        self.jobs_begun += 1
        return self._process.submit(function, item)

    def result_of(self, future: Future[Any]) -> Any:
        return pickle.loads(future.result()) if self.address else future.result()

    def clear(self) -> None:
        process, self._process, self.jobs_begun = self._process, None, 0
        if process:
            process.end()


class Seats:
    """This machine's seats stay. A cluster's come and go with its workers."""

    def __init__(self, count: JobCount) -> None:
        self.scheduler, self._count, self._needs = current.get(), count, count.needs
        self._seats: list[Seat] = []
        start_trackers()

    @property
    def count(self) -> JobCount:
        return JobCount.of(self._needs, len(self.present())) if self.scheduler else self._count

    def present(self) -> list[Seat]:
        if self.scheduler:
            self._follow(self.scheduler)
        elif not self._seats:
            machine = Machine.here(with_gpus=self._needs.gpu == "own")
            self._seats = [Seat(partial(Process, it)) for it in self._shares(machine, self._count)]
        return self._seats

    def clear(self) -> None:
        for seat in self._seats:
            seat.clear()

    def _follow(self, scheduler: "Scheduler") -> None:
        machines = scheduler.machines()
        for seat in self._seats:
            if seat.address not in machines:
                seat.is_lost = True
                seat.clear()
        self._seats = [seat for seat in self._seats if not seat.is_lost]
        seated, limit = {seat.address for seat in self._seats}, self._needs.limit
        room = {at: machines[at].room_for(self._needs) for at in machines if at not in seated}
        dealt = _in_turn(room)[: limit and limit - len(self._seats)]
        shares = {at: self._shares(machines[at], count) for at, count in Counter(dealt).items()}
        self._seats += [Seat(partial(scheduler.start, at, shares[at].pop()), at) for at in dealt]

    def _shares(self, machine: Machine, count: int) -> list[dict[str, str]]:
        told = {BFLOAT16: str(int(has_bfloat16()))} if self._needs.gpu == "own" else {}
        return [share | told for share in machine.shares(count, self._needs)]


def _in_turn(room: Mapping[str, int]) -> list[str]:
    """Every machine gets one job before any gets a second."""
    turns = range(max(room.values(), default=0))
    return [address for turn in turns for address in room if turn < room[address]]
