"""Python's garbage collector, in the processes that are ours."""

import gc


def collect_less_often() -> None:
    """At the usual 700 objects, it takes seconds while the libraries load and a step is traced."""
    gc.set_threshold(50_000)
