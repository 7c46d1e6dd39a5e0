"""Every idea for `--recipe best`, chosen among inside the folds, on OASIS-1's pixels alone.

    python benchmarks/best_candidates.py MANIFEST.csv CACHE_FOLDER

The list below was committed before any of it was scored. For each task it prints the AUC of the
blend of all candidates on the test people of 7 folds repeated 5 times, and for each idea the mean
AUC on the inner validation people. An idea stays in the recipe if that is within 0.01 of the best
idea's, or leaving it out lowers the blend's inner AUC, on average over the data sets and tasks.
"""

import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd
import torch
import torchio as tio
from scipy.special import softmax
from sklearn.metrics import roc_auc_score
from transformers import AutoModel

from keras_ad.data.crops import CropStore, cut_scan
from keras_ad.imaging.scans import load_scan
from keras_ad.layers.tissue import MAPS, TissueMaps
from keras_ad.settings.networks import IMAGENET_21K
from keras_ad.settings.study import load_settings
from keras_ad.training.best.blocks import by_person, find_views, map_blocks, mirror_of, view_of
from keras_ad.training.best.choosing import AUC_NOISE, Blend, Block, Chooser
from keras_ad.training.best.linear import ridge
from keras_ad.workflows.pending import Listing

ENCODERS = {"ViT": (IMAGENET_21K, 6), "DINOv2": ("facebook/dinov2-small", 12)}
COPIES = 2


def encoded(slices, source, blocks):
    """The mean token, and the tokens in a grid of 4 by 4."""
    model = AutoModel.from_pretrained(source, num_hidden_layers=blocks).eval()
    grids = []
    with torch.no_grad(), torch.autocast("cpu", torch.bfloat16):
        for part in torch.tensor(slices, dtype=torch.float32).split(8):
            tokens = model((part[:, None] * 2 - 1).expand(-1, 3, -1, -1)).last_hidden_state[:, 1:]
            side = int(tokens.shape[1] ** 0.5)
            grid = tokens.float().transpose(1, 2).reshape(len(part), -1, side, side)
            grids.append(torch.nn.functional.adaptive_avg_pool2d(grid, 4).numpy())
    return np.concatenate(grids)


def cached(path, compute):
    if not path.exists():
        np.save(path, compute())
    return np.load(path)


def tissue(crops, cell):
    layer = TissueMaps(cell)
    return np.concatenate([layer(part.astype("f4")) for part in np.array_split(crops, 20)])


def augmented_crops(plan):
    change = tio.Compose(
        [
            tio.RandomAffine(scales=0.04, degrees=(0, 0, 0, 0, -4, 4), translation=(2, 2, 0)),
            tio.RandomBiasField(0.1, order=2),
        ]
    )
    scans = map(load_scan, map(Path, plan.selection.rows["image"]))
    return np.array([cut_scan(change(scan), plan.crops.layout) for scan in scans])


def with_copies(values, labels, weights):
    """Augmented copies, side by side in `values`, as further training people."""
    rows = np.vstack(np.hsplit(values, 1 + COPIES))
    kernels = ridge(rows, np.tile(labels, 1 + COPIES), np.tile(weights, 1 + COPIES))
    return {n: np.vstack([k, np.zeros((COPIES * len(k), 2))]) for n, k in kernels.items()}


def undersampled(values, labels, weights):
    rng, least = np.random.default_rng(0), np.bincount(labels).min()
    kept = np.concatenate([rng.permutation(np.flatnonzero(labels == c))[:least] for c in (0, 1)])
    return ridge(values[kept] - values[kept].mean(0), labels[kept], np.ones(len(kept)))


def main(manifest, cache):
    torch.manual_seed(0)
    listing, store = Listing.read(manifest), CropStore(cache, 1)
    common = {"recipe": "best", "inputs": "mri", "split.folds": 7, "split.repeats": 5}
    is_flat = "slice_of" in listing.rows

    def plan_of(model, task="impaired-vs-cn"):
        count = {"slices.count": 4} if model == "vi-adim" else {}
        changes = common | count | {"model": model, "people.task": task}
        return listing.plan(load_settings(changes=changes), store)

    flat = plan_of("vi-adim")
    slices = np.load(flat.crops.path).reshape(-1, 224, 224)[flat.items["crop_row"]]
    tokens = {
        name: cached(cache / f"{name}.npy", lambda how=how: encoded(slices, *how))
        for name, how in ENCODERS.items()
    }
    subjects, people = np.unique(flat.items["subject"], return_inverse=True)
    counts = np.bincount(people)
    copies = []
    if is_flat:
        maps = cached(cache / "maps.npy", lambda: tissue(slices[:, None, None], (1, 8, 8)))
        owners = people
    else:
        deep = plan_of("multi-roi")
        maps = cached(cache / "maps.npy", lambda: tissue(np.load(deep.crops.path), (4, 4, 4)))
        owners = np.searchsorted(subjects, deep.items["subject"])
        copies = [
            cached(cache / f"copy-{n}.npy", lambda: tissue(augmented_crops(deep), (4, 4, 4)))
            for n in range(COPIES)
        ]

    # What follows sees no label, so for speed it is done once for all folds.
    looks = maps[..., 1].reshape(len(maps), -1)
    count = int(np.median(np.bincount(owners)))
    views = view_of(looks, find_views(looks, count, 0))
    print("views", np.bincount(views))

    def pooled(each):
        means, rest = by_person(
            each.reshape(len(each), -1), views, owners, np.bincount(owners), count
        )
        shape = (-1, *each.shape[2:])
        return means.reshape(shape), rest.reshape(len(subjects), *shape)

    typical, departures = pooled(maps)
    mirrored = mirror_of(typical[..., 1])
    ideas = {}
    for place, name in list(enumerate(MAPS))[1:]:
        ideas[name] = list(map_blocks(name, departures[..., place], mirrored))
    ideas["grey, hemispheres apart"] = list(map_blocks("apart", departures[..., 2], np.copy))
    ideas["grey, undersampled"] = [
        Block(f"under {b.name}", b.values, undersampled, np.copy) for b in ideas["grey"]
    ]
    if copies:
        more = [
            map_blocks("", c[np.argsort(owners)][..., 2] - typical[..., 2], mirrored)
            for c in copies
        ]
        ideas["grey, augmented"] = [
            Block(f"more {b[0].name}", np.hstack([each.values for each in b]), with_copies, np.copy)
            for b in zip(ideas["grey"], *more, strict=True)
        ]
    kinds = views if is_flat else flat.items["place"].to_numpy()
    for name, grid in tokens.items():
        both = (grid + grid[..., ::-1])[..., :2]
        for form, values in {"mean": grid.mean((2, 3)), "grid": both}.items():
            _, rest = by_person(
                values.reshape(len(grid), -1), kinds, people, counts, kinds.max() + 1
            )
            ideas[f"{name} {form}"] = [
                Block(name + form, rest.reshape(len(rest), -1), ridge, np.copy)
            ]

    for task in ("ad-vs-cn", "impaired-vs-cn"):
        plan = plan_of("vi-adim", task)
        labels = plan.selection.rows.groupby("subject")["label"].first() != "CN"
        aucs, inner = [], defaultdict(list)
        for fold, roles in plan.splits.groupby("fold"):
            test, train = (
                roles.loc[(roles["role"] == "test") == tested, "subject"]
                for tested in (True, False)
            )
            at_test, at_train = (np.searchsorted(subjects, each) for each in (test, train))
            chooser = Chooser(labels[train].to_numpy(int), True, fold)
            found, answers = {}, {}
            for idea, blocks in ideas.items():
                found[idea] = []
                for b in blocks:
                    for each in chooser.candidates(
                        Block(b.name, b.values[at_train], b.fit, np.copy)
                    ):
                        found[idea].append(each)
                        answers[each.name] = b.values[at_test] @ each.kernel + each.offset

            def blend(names, found=found, chooser=chooser):
                those = [each for name in names for each in found[name]]
                scale = np.sqrt(np.bincount(chooser.labels).min()) / AUC_NOISE
                return Blend(those, softmax([each.auc * scale for each in those]))

            whole = blend(ideas)
            score = np.tensordot(whole.shares, [answers[c.name] for c in whole.candidates], 1)
            aucs.append(roc_auc_score(labels[test], score[:, 1]))
            for idea in ideas:
                others = blend([name for name in ideas if name != idea])
                inner[idea].append(
                    (
                        np.mean([each.auc for each in found[idea]]),
                        chooser.auc(whole.of("left_out")) - chooser.auc(others.of("left_out")),
                    )
                )
        print(f"{manifest.name} {task}: {len(labels)} people, test AUC {np.mean(aucs):.3f}")
        table = {idea: np.mean(each, axis=0) for idea, each in inner.items()}
        print(pd.DataFrame(table, ["inner AUC", "adds"]).T.round(4), flush=True)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
