"""Jobs dealt out to worker processes, each of which does one at a time."""

from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from dataclasses import dataclass, replace
from typing import Any, Generic, Self

from keras_ad.errors import JobsFailed
from keras_ad.jobs.machine import JobCount, Needs
from keras_ad.jobs.outcomes import Failure, Item, NeedsNewProcess, Result
from keras_ad.jobs.seats import Seat, Seats

# A cluster loses machines for reasons of its own, such as a time limit.
TRIES_ON_A_CLUSTER = 3
DIED = Failure("The worker died, perhaps out of memory. Run again with fewer --jobs.")


@dataclass
class _Job(Generic[Item]):
    item: Item
    deaths: int = 0


class Workers:
    """Processes that are kept from one batch of jobs to the next, since Keras is slow to import.

    They are on this machine, or within `keras_ad.cluster` on that cluster's. One that grows or dies
    is replaced. With `single_use`, every job has a new process.
    """

    def __init__(self, count: int, *, single_use: bool = False) -> None:
        count = count if isinstance(count, JobCount) else JobCount.of(Needs(asked=count))
        self._seats, self._single_use = Seats(count), single_use

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._seats.clear()

    @property
    def count(self) -> int:
        return self._seats.count

    def run(
        self,
        function: Callable[[Item], Result],
        items: Sequence[Item],
        tick: Callable[[], None] = lambda: None,
    ) -> Iterator[tuple[Item, Result | Failure]]:
        """Yield each item with its result as it ends, calling `tick` every second meanwhile.

        Raises:
            OSError: If a job meets a full disk, or the cluster is unfit.
        """
        waiting = deque(map(_Job, items))
        running: dict[Seat, tuple[_Job[Item], Future[Any]]] = {}
        tries = TRIES_ON_A_CLUSTER if self._seats.scheduler else 1

        def start_what_fits() -> None:
            free = [seat for seat in self._seats.present() if seat not in running]
            for seat in sorted(free, key=lambda seat: not seat.jobs_begun)[: len(waiting)]:
                job = waiting.popleft()
                running[seat] = job, seat.submit(function, job.item)

        def settle(seat: Seat) -> Iterator[tuple[Item, Result | Failure]]:
            job, future = running.pop(seat)
            error = BrokenExecutor() if seat.is_lost or future.cancelled() else future.exception()
            needs_another = isinstance(error, NeedsNewProcess) and seat.jobs_begun > 1
            outcome = Failure.of(error) if error else seat.result_of(future)
            if error or self._single_use:
                seat.clear()
            if isinstance(error, OSError):
                raise error
            if needs_another:
                running[seat] = job, seat.submit(function, job.item)
            elif not isinstance(error, BrokenExecutor):
                yield job.item, outcome
            elif job.deaths + 1 < tries:
                waiting.appendleft(replace(job, deaths=job.deaths + 1))
            else:
                yield job.item, DIED

        try:
            while waiting or running:
                if not running:
                    start_what_fits()
                wait([future for _, future in running.values()], 1, FIRST_COMPLETED)
                tick()
                over = [s for s, (_, future) in running.items() if future.done() or s.is_lost]
                ended = [each for seat in over for each in settle(seat)]
                if waiting or running:  # Before the caller takes its time over the results.
                    start_what_fits()
                yield from ended
        finally:
            for seat in running:
                seat.clear()

    def finish(
        self,
        function: Callable[[Item], object],
        items: Mapping[str, Item],
        tick: Callable[[], None] = lambda: None,
        ended: Callable[[Item], None] = lambda _: None,
    ) -> None:
        """Run every item, and only then raise `JobsFailed` with the name of each that failed."""
        names, failures = {id(item): name for name, item in items.items()}, []
        for item, outcome in self.run(function, list(items.values()), tick):
            if isinstance(outcome, Failure):
                failures.append(f"{names[id(item)]} failed. {outcome.reason}")
            ended(item)
        if failures:
            raise JobsFailed(*failures, advice="Finished work is kept for the next try.")


def run_jobs(
    function: Callable[[Item], Result], items: Sequence[Item], jobs: int
) -> Iterator[tuple[Item, Result | Failure]]:
    """One batch of jobs that use no GPU, on workers that end with it."""
    needs = jobs.needs if isinstance(jobs, JobCount) else Needs(asked=jobs)
    with Workers(JobCount.of(replace(needs, gpu="none", most=len(items)), jobs)) as workers:
        yield from workers.run(function, items)
