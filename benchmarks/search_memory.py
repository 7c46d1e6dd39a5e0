"""Does a search's memory grow with its trials?"""

import subprocess
import time
from collections import defaultdict
from collections.abc import Iterator

from measuring import COMMAND, SECONDS_BETWEEN_LOOKS, Bench, Watched
from table import Row

from keras_ad.imaging.synthetic import write_cohort

# Only what leaves a trial's own size alone is varied.
SETTINGS = """
regions.shape = [8, 8, 8]
network.depth = 1
training.epochs = 10
search.training = {optimizer = ["adamw"], batch_size = [6]}
"""


def rows(bench: Bench) -> Iterator[Row]:
    out, peaks = bench.work, defaultdict(float)
    manifest = write_cohort(out / "cohort", people=24, space="mni", voxel_mm=4)
    (out / "settings.toml").write_text(SETTINGS)
    options = ["--out", out / "search", "--config", out / "settings.toml", "--jobs", "1"]
    command = Watched([COMMAND, "tune", manifest, *options], stdout=subprocess.DEVNULL)
    while command.poll() is None:
        trial = 1 + len(list(out.glob("search/trials/*/trial.json")))
        peaks[trial] = max(peaks[trial], command.gib)
        time.sleep(SECONDS_BETWEEN_LOOKS)
    if command.returncode:
        raise subprocess.CalledProcessError(command.returncode, command.args)
    ours = f"{peaks[3]:.3f} GiB in the third trial, {peaks[30]:.3f} GiB in the thirtieth"
    yield Row("`tune` with one worker: memory", "24 invented heads, one block", ours)
