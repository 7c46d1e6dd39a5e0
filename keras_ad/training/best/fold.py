"""Fit one fold's probe on its training and validation people together."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Self

import keras
import numpy as np
from threadpoolctl import threadpool_limits

from keras_ad.files import write_json
from keras_ad.layers.tissue import TISSUES
from keras_ad.models.probe import Head, frozen_features, looks, tissue_shape
from keras_ad.training.best.blocks import by_person, find_views, map_blocks, mirror_of, view_of
from keras_ad.training.best.choosing import Blend, Block, Chooser
from keras_ad.training.best.linear import logistic, ridge
from keras_ad.training.blueprint import Blueprint
from keras_ad.training.job import FoldJob
from keras_ad.training.outputs import with_outputs_of


@dataclass(frozen=True)
class People:
    """A fold's examples, and whose they are. Someone with two labels counts twice."""

    inputs: dict[str, np.ndarray]
    owners: np.ndarray
    labels: np.ndarray

    @classmethod
    def of(cls, job: FoldJob) -> Self:
        # A holdout reports its validation people's scores.
        both = [job.train] if job.settings.split.holdout else [job.train, job.validation]
        inputs = [each.inputs() for each in both]
        pairs = np.vstack([np.c_[each.people, each.labels] for each in both])
        people, owners = np.unique(pairs, axis=0, return_inverse=True)
        joined = {name: np.concatenate([each[name] for each in inputs]) for name in inputs[0]}
        return cls(joined, owners, people[:, 1])


def fit_probe(job: FoldJob, seed: int) -> tuple[keras.Model, keras.Model, FoldJob]:
    """The model; its part after the frozen features; and the job with that part's examples."""
    settings, frozen = job.settings, None
    keras.config.set_dtype_policy("float32")
    if job.train.crops_file:
        frozen = _frozen(Blueprint.of(settings, job.train), settings.weights)
        job = with_outputs_of(frozen, job, "<f4")
    values = {name: table.shape[1] for name, table in job.train.features.items()}
    head = Head(frozen, values, len(settings.people.classes), job.views)
    whole, on_cached = head.whole(), head.on_cached()
    # One thread adds up in one order, so the result is the same whatever `--jobs` is.
    with threadpool_limits(1):
        people = People.of(job)
        chooser = Chooser(people.labels, settings.training.class_weights, seed)
        parts = {}
        if frozen:
            parts["MRI"] = _of_images(people, chooser, head, frozen, seed)
        if values:
            parts["Values"] = _of_values(people, chooser, head, list(values))
        strengths, bias = chooser.calibrate([blend for blend, _ in parts.values()])
    for strength, (blend, names) in zip(strengths, parts.values(), strict=True):
        bias = bias + strength * blend.of("offset")
        kernel, start = strength * blend.of("kernel"), 0
        for probe in map(head.probes.__getitem__, names):
            views, count, _ = probe.kernel.shape
            probe.kernel.assign(kernel.reshape(views, -1, len(bias))[:, start : start + count])
            start += count
    probe.bias.assign(bias)
    record = {
        name: {"strength": strength, "candidates": blend.record()}
        for strength, (name, (blend, _)) in zip(strengths.tolist(), parts.items(), strict=True)
    }
    write_json(job.folder.choice, record)
    return whole, on_cached, job


@lru_cache(maxsize=1)
def _frozen(blueprint: Blueprint, weights: str | None) -> keras.Model:
    encoder = blueprint.build("float32", weights) if weights else None
    return frozen_features(dict(blueprint.shapes)["mri"], blueprint.network.tubelet, encoder)


def _of_images(
    people: People, chooser: Chooser, head: Head, frozen: keras.Model, seed: int
) -> tuple[Blend, list[str]]:
    features, views, count = people.inputs["mri"], np.zeros(len(people.owners), int), 1
    if head.view:
        count, seen = head.view.views, features[:, looks(frozen)]
        typical = find_views(seen, count, seed)
        head.view.looks.assign(typical)
        views = view_of(seen, typical)
    means, departures = by_person(features, views, people.owners, count)
    head.probes["mri"].mean.assign(means)
    return chooser.blend(_image_blocks(means, departures, tissue_shape(frozen))), ["mri"]


def _image_blocks(
    means: np.ndarray, departures: np.ndarray, shape: tuple[int, ...]
) -> Iterator[Block]:
    """Each view's features are its maps, with the tissue last, and then the encoder's."""
    size, places = math.prod(shape), np.arange(means.size).reshape(means.shape)
    flat = departures.reshape(len(departures), -1)
    cells = places[:, :size].reshape(-1, *shape[1:])
    mirrored = mirror_of(means.ravel()[cells[..., 0]])
    for tissue, name in enumerate(TISSUES):
        yield from map_blocks(name, flat, cells[..., tissue], mirrored)
    if (tokens := places[:, size:].ravel()).size:
        yield Block("encoder", flat[:, tokens], ridge, tokens, means.size)


def _of_values(
    people: People, chooser: Chooser, head: Head, names: list[str]
) -> tuple[Blend, list[str]]:
    tables = []
    for name in names:
        values = people.inputs[name].astype(float)
        mean, departures = by_person(values, np.zeros(len(values), int), people.owners, 1)
        head.probes[name].mean.assign(mean)
        tables.append(departures[:, 0])
    values = np.hstack(tables)
    places = np.arange(values.shape[1])
    return chooser.blend([Block("values", values, logistic, places, len(places))]), names
