"""Our end of a Dask cluster: its machines, and worker processes on them."""

import time
import uuid
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from functools import cached_property
from importlib import import_module
from typing import Any

from distributed import Client

from keras_ad.errors import ClusterError, InputError
from keras_ad.jobs import remote
from keras_ad.jobs.machine import Machine
from keras_ad.jobs.parcels import pack
from keras_ad.progress import say

SECONDS_TO_CONNECT = 10


@contextmanager
def connected(scheduler: str | Client) -> Iterator["Scheduler"]:
    if isinstance(scheduler, Client):
        yield Scheduler(scheduler)
        return
    advice = "Give the address that `dask scheduler` prints, such as tcp://node:8786."
    if not scheduler:  # Dask would start a cluster of its own.
        raise InputError(f"--scheduler is empty. {advice}")
    try:
        client = Client(scheduler, timeout=SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise InputError(
            f"--scheduler {scheduler}: no Dask scheduler answers ({error}). {advice}"
        ) from error
    try:
        yield Scheduler(client)
    finally:
        client.close()


class Scheduler:
    def __init__(self, client: Client) -> None:
        self._client, self._address = client, client.scheduler.address
        self._known: dict[str, Machine] = {}

    def machines(self) -> dict[str, Machine]:
        """Dask's workers by their addresses, once there is one."""
        if not (machines := self._present()):
            say(f"Waiting for a worker to join the scheduler at {self._address}.")
        while not machines:
            time.sleep(0.5)
            machines = self._present()
        return machines

    @cached_property
    def has_bfloat16(self) -> bool:
        return all(machine.has_bfloat16 for machine in self.machines().values())

    def start(self, address: str, environment: Mapping[str, str]) -> "RemoteProcess":
        with self._in_touch():
            return RemoteProcess(self._client, address, environment)

    def _present(self) -> dict[str, Machine]:
        async def describe(dask_worker: Any) -> Any:  # Nested, as in `RemoteProcess`.
            return await import_module("keras_ad.jobs.remote").describe(dask_worker)

        with self._in_touch():
            present = self._client.nthreads()
            new = [address for address in present if address not in self._known]
            answers = self._client.run(describe, workers=new, on_error="return") if new else {}
        # An OSError is a worker that has left meanwhile.
        answers = {at: each for at, each in answers.items() if not isinstance(each, OSError)}
        if problems := [problem for at in answers if (problem := _problem(at, answers[at]))]:
            raise ClusterError("\n".join([*problems, "Start the workers from this environment."]))
        self._known |= {address: Machine(**answers[address]["machine"]) for address in answers}
        return {address: self._known[address] for address in present if address in self._known}

    @contextmanager
    def _in_touch(self) -> Iterator[None]:
        lost = ClusterError(f"The scheduler at {self._address} is gone. Start it again.")
        if self._client.status != "running":
            raise lost
        try:
            yield
        except Exception as error:
            if isinstance(error, OSError) or self._client.status != "running":
                raise lost from error
            raise


class RemoteProcess:
    """A `Process` under one Dask worker. It lives while we hold its lease, a task's result.

    The scheduler lets go of the results of a client that has gone, however it went.
    """

    def __init__(self, client: Client, address: str, environment: Mapping[str, str]) -> None:
        # A nested function travels as code, so the scheduler need not have keras-ad.
        def keras_ad(name: str, *arguments: Any) -> Any:
            return getattr(import_module("keras_ad.jobs.remote"), name)(*arguments)

        self._call, key = keras_ad, f"keras-ad-process-{uuid.uuid4().hex}"
        self._executor = client.get_executor(workers=[address], pure=False)
        self._lease = client.submit(keras_ad, "start", key, environment, key=key, workers=[address])

    def submit(self, function: Callable[[Any], Any], item: Any) -> Future[bytes]:
        return self._executor.submit(self._call, "attend", self._lease, pack(function, item))

    def end(self) -> None:
        with suppress(Exception):  # Without a scheduler, the lease has ended anyway.
            self._lease.cancel()


def _problem(address: str, answer: Any) -> str | None:
    if isinstance(answer, BaseException):
        return f"The worker at {address} cannot load this keras-ad: {answer}."
    ours, theirs = remote.versions(), answer["versions"]
    others = [f"{it} {theirs.get(it)}, not {ours[it]}" for it in ours if theirs.get(it) != ours[it]]
    return f"The worker at {address} has {'; '.join(others)}." if others else None
