"""`dashboard`: a search's trials in TensorBoard's HParams view."""

import logging
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from keras_ad.errors import InputError
from keras_ad.files import atomic
from keras_ad.quiet import silenced
from keras_ad.runs.folder import FoldFolder

EVENTS = "events.out.tfevents.trial"
CURVES = ("loss", "accuracy", "val_loss", "val_accuracy")


def dashboard(folder: str | Path, *, port: int | None = None) -> str:
    """Serve the trials on 127.0.0.1 for as long as this process lives, and return the address.

    Args:
        folder: The `--out` of `tune`, or of a study that searched. It may still be running.
        port: By default the first that is free from 6006; 0 for any.

    Raises:
        InputError: If the folder holds no search, or the port is taken.
    """
    searches = [path for path in (Path(folder), Path(folder) / "search") if _is_search(path)]
    if not searches:
        raise InputError(f"{folder} holds no search. Name the --out of `keras-ad tune`.")
    with silenced():
        from tensorboard import program
        from tensorboard.plugins.core.core_plugin import CorePluginLoader
        from tensorboard.plugins.hparams.hparams_plugin import HParamsPlugin
        from tensorboard.plugins.scalar.scalars_plugin import ScalarsPlugin

        logging.getLogger("werkzeug").setLevel(logging.ERROR)
        board = program.TensorBoard([CorePluginLoader(), HParamsPlugin, ScalarsPlugin])
        trials = str(searches[0].resolve() / "trials")
        board.configure(logdir=trials, host="127.0.0.1", port=port, load_fast="false")
        try:
            return f"{board.launch()}#hparams"
        except program.TensorBoardServerException as error:
            raise InputError(f"{error.msg}. Choose another --port.") from error


def record_trial(folder: FoldFolder, values: Mapping[str, Any], failed: bool) -> None:
    """Write a trial's settings, curves and score as TensorBoard's events."""
    from tensorboard.compat.proto.event_pb2 import Event
    from tensorboard.plugins.hparams.summary_v2 import hparams_pb
    from tensorboard.plugins.scalar.summary_v2 import scalar_pb
    from tensorboard.summary.writer.record_writer import RecordWriter

    shown = {key: v if isinstance(v, int | float | str) else str(v) for key, v in values.items()}
    summaries = [(0.0, hparams_pb(shown | {"failed": failed}, trial_id=folder.path.name))]
    summaries += [
        (epoch["epoch"], scalar_pb(f"curves/{name}", epoch[name]))
        for epoch in folder.epochs()
        for name in CURVES
    ]
    if not failed:
        kept = folder.kept_epoch()
        summaries += [(kept["epoch"], scalar_pb(f"best/{name}", kept[name])) for name in CURVES[2:]]
    with atomic(folder.path / EVENTS) as draft, draft.open("wb") as file:
        writer = RecordWriter(file)
        for step, summary in summaries:
            event = Event(step=int(step), wall_time=time.time())
            event.summary.ParseFromString(summary.SerializeToString())
            writer.write(event.SerializeToString())


def _is_search(folder: Path) -> bool:
    return (folder / "search.json").is_file()
