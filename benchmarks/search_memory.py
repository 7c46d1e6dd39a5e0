"""Does a search's memory grow with its trials?"""

import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

import psutil

from keras_ad.imaging.synthetic import write_cohort

# Only what leaves a trial's own size alone is varied.
SETTINGS = """
regions.shape = [8, 8, 8]
network.depth = 1
training.epochs = 10
search.training = {optimizer = ["adamw"], batch_size = [6]}
"""


def main(out: Path) -> None:
    manifest = write_cohort(out / "cohort", people=24, space="mni", voxel_mm=4)
    (out / "settings.toml").write_text(SETTINGS)
    options = ["--out", out / "search", "--config", out / "settings.toml", "--jobs", "1"]
    command = psutil.Popen(
        [Path(sys.executable).with_name("keras-ad"), "tune", manifest, *options],
        stdout=subprocess.DEVNULL,
    )
    own, whole = defaultdict(int), defaultdict(int)
    while command.poll() is None:
        trial = 1 + len(list(out.glob("search/trials/*/trial.json")))
        with suppress(psutil.NoSuchProcess):
            sizes = [each.memory_info().rss for each in [command, *command.children(True)]]
            own[trial], whole[trial] = max(own[trial], sizes[0]), max(whole[trial], sum(sizes))
        time.sleep(0.2)
    print("| Trial | The command (GiB) | With its worker (GiB) |\n|--:|--:|--:|")
    for trial in (3, 30):
        print(f"| {trial} | {own[trial] / 2**30:.3f} | {whole[trial] / 2**30:.3f} |")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
