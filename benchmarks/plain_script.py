"""Cross-validation as a researcher would write it: crops read each epoch, and folds in turn.

python benchmarks/plain_script.py Keras|PyTorch RUN OUT

It takes the folds, boxes, settings and precision of a finished run, and keeps the best epoch.
"""

import copy
import json
import math
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import nibabel as nib
import numpy as np
import pandas as pd
import peers
from scipy import ndimage

framework, run, out = sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3])
config = json.loads((run / "config.json").read_text())
layout, training, features = config["layout"], config["settings"]["training"], config["features"]
columns, size = features["clinical"] + features["volumes"], training["batch_size"]


def crops(image: str) -> np.ndarray:
    voxels = np.asarray(nib.load(Path(config["manifest"]).parent / image).dataobj)
    boxes = [voxels[tuple(slice(*side) for side in box)].T for box in layout["boxes"].values()]
    resized = [
        ndimage.zoom(box, np.divide(layout["shape"], box.shape), np.float32, order=1)
        for box in boxes
    ]
    return np.stack(resized) / np.float32(voxels.max())


def batch_of(rows: pd.DataFrame) -> tuple[peers.Batch, np.ndarray, np.ndarray]:
    inputs = {name: rows[names].to_numpy("float32") for name, names in features.items()}
    inputs["mri"] = np.stack([crops(image) for image in rows["image"]])
    return inputs, rows["cdr"].gt(0).to_numpy("int64"), rows["weight"].to_numpy("float32")


def in_keras(
    train: pd.DataFrame, validation: pd.DataFrame, test: pd.DataFrame, seed: int
) -> np.ndarray:
    import keras

    class Scans(keras.utils.PyDataset):
        def __init__(self, rows: pd.DataFrame) -> None:
            super().__init__()
            self.rows = rows

        def __len__(self) -> int:
            return math.ceil(len(self.rows) / size)

        def __getitem__(self, number: int) -> tuple[Any, ...]:
            return batch_of(self.rows[number * size :][:size])

        def on_epoch_begin(self) -> None:
            self.rows = self.rows.sample(frac=1)

    keras.backend.clear_session()
    keras.utils.set_random_seed(seed)
    model = peers.stock_network(config["precision"], layout["shape"])
    optimizer = keras.optimizers.AdamW(
        training["learning_rate"], training["weight_decay"], clipvalue=training["clip_value"]
    )
    model.compile(optimizer, "sparse_categorical_crossentropy", metrics=["accuracy"])
    best = keras.callbacks.EarlyStopping(patience=training["patience"], restore_best_weights=True)
    options = {"epochs": training["epochs"], "callbacks": [best], "verbose": 0}
    model.fit(Scans(train), validation_data=Scans(validation), **options)
    model.save(out / f"fold-{seed}.keras")
    return np.concatenate([model(inputs).numpy() for inputs, *_ in batches(test)])


def in_pytorch(
    train: pd.DataFrame, validation: pd.DataFrame, test: pd.DataFrame, seed: int
) -> np.ndarray:
    import torch
    from torch.nn import functional as F

    torch.manual_seed(seed)
    network = peers.pytorch_network(layout["shape"])
    optimizer = torch.optim.AdamW(
        network.parameters(),
        training["learning_rate"],
        weight_decay=training["weight_decay"],
        fused=True,
    )

    def logits(inputs: peers.Batch) -> torch.Tensor:
        return peers.pytorch_logits(network, peers.in_order(inputs), config["precision"])

    def losses(inputs: peers.Batch, labels: np.ndarray, weights: np.ndarray) -> torch.Tensor:
        each = F.cross_entropy(logits(inputs), torch.tensor(labels), reduction="none")
        return each * torch.tensor(weights)

    lowest = math.inf
    for epoch in range(training["epochs"]):
        network.train()
        for batch in batches(train.sample(frac=1, random_state=epoch)):
            optimizer.zero_grad()
            losses(*batch).mean().backward()
            torch.nn.utils.clip_grad_value_(network.parameters(), training["clip_value"])
            optimizer.step()
        network.eval()
        with torch.inference_mode():
            loss = sum(losses(*batch).sum() for batch in batches(validation))
        if loss < lowest:
            lowest, best = loss, copy.deepcopy(network.state_dict())
    network.load_state_dict(best)
    torch.save(best, out / f"fold-{seed}.pt")
    with torch.inference_mode():
        return torch.cat([logits(inputs).softmax(1) for inputs, *_ in batches(test)]).numpy()


def batches(rows: pd.DataFrame) -> Iterator[tuple[peers.Batch, np.ndarray, np.ndarray]]:
    return (batch_of(rows[start : start + size]) for start in range(0, len(rows), size))


out.mkdir()
people = pd.read_csv(config["manifest"])
people = people.assign(sex=1.0 * people["sex"].eq("M"), label=np.where(people["cdr"], "AD", "CN"))
tested = []
for fold, roles in pd.read_csv(run / "splits.csv").groupby("fold"):
    rows = roles.merge(people, on="subject")
    seen = rows[rows["role"] == "train"]
    rows[columns] = (rows[columns] - seen[columns].min()) / np.ptp(seen[columns], axis=0)
    counts = seen["label"].value_counts()
    rows["weight"] = rows["label"].map(counts.mean() / counts)
    train, validation, test = (rows[rows["role"] == it] for it in ("train", "validation", "test"))
    fit = {"Keras": in_keras, "PyTorch": in_pytorch}[framework]
    tested.append(test.assign(p_AD=fit(train, validation, test, int(fold))[:, 1]))
pd.concat(tested).to_csv(out / "predictions.csv")
