import shutil

import keras
import numpy as np
import pandas as pd
import pytest

from keras_ad import InputError, explain, train
from keras_ad.data.examples import Examples
from keras_ad.explanations.attention import probe_fold
from keras_ad.models import MultiROITransformer


def test_cls_attention_is_that_of_stock_keras():
    model = MultiROITransformer(regions=0, clinical=4, volumes=0, width=8, depth=2, heads=2)
    values = np.random.default_rng(0).random((5, 4), "float32")
    people = Examples(np.zeros(5, int), {"clinical": values}, None, np.arange(5))
    probe = probe_fold(model, people, batch_size=5, shuffles=2, seed=0)

    ours = model.get_layer("block_2_attention")
    tokens = keras.Model(model.input, ours.input)({"clinical": values})
    stock = keras.layers.MultiHeadAttention(2, 4)
    stock.build(tokens.shape, tokens.shape)
    weights = zip(ours.get_weights(), stock.weights, strict=True)
    stock.set_weights([mine.reshape(theirs.shape) for mine, theirs in weights])
    _, expected = stock(tokens, tokens, return_attention_scores=True)
    np.testing.assert_allclose(probe["from_cls"], np.mean(expected[:, :, 0], axis=1), atol=1e-5)
    assert probe["shuffled"].shape == (5, 4, 2, 2)


def test_the_feature_that_makes_the_label_is_the_one_needed(invented_people, tiny, tmp_path):
    manifest, run = tmp_path / "m.csv", tmp_path / "run"
    invented_people(48).to_csv(manifest, index=False)
    train(manifest, run, settings=tiny(training__epochs=20), jobs=1)
    moved = shutil.move(manifest, tmp_path / "moved.csv")
    with pytest.raises(InputError, match="Name it with --manifest"):
        explain(run)

    page = explain(run, manifest=moved, jobs=1).page
    table = pd.read_csv(page.with_name("features.csv"), index_col="Feature")
    lost = table["AUC lost if shuffled"].str.split().str[0].astype(float)
    assert table.at["MMSE", "Rank by loss"] == 1
    assert lost["MMSE"] > 0.3 > 0.1 > lost[["Age", "Sex"]].abs().max()

    pd.read_csv(moved, dtype=str).assign(age=70).to_csv(manifest, index=False)
    with pytest.raises(InputError, match="not those that"):
        explain(run)
