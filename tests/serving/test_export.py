import json
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from markdown_it import MarkdownIt

import keras_ad
from keras_ad import InputError, export, load_settings, train
from keras_ad.cohorts.manifest import read_manifest, write_manifest
from keras_ad.layers import SelfAttention, SparseAttention
from keras_ad.models import load
from keras_ad.runs.finished import FinishedRun
from keras_ad.serving.anonymous import anonymous
from keras_ad.serving.card import model_card
from keras_ad.serving.litert import whole_attention
from keras_ad.serving.model import StoredModel
from keras_ad.serving.signature import invented_inputs
from keras_ad.settings.people import People

BLOCKS = {"width": 32, "heads": 2, "mlp_width": 32, "depth": 1}
BY_FOLD = {
    "names": ("fornix_left", "hippocampus_left", "hippocampus_right"),
    "by_fold": (("hippocampus_right", "fornix_left"), ("hippocampus_left", "fornix_left")),
    "shape": (8, 8, 8),
}
ALONE = """
import os, re, sys
sys.modules["keras_ad"] = None
import numpy as np, tensorflow as tf

for folder in sys.argv[1:]:
    os.chdir(folder)
    exec(re.search("```python(.*?)```", open("model_card.md").read(), re.S)[1])
    inputs, serve = np.load(f"{folder}.npz"), model.signatures["serving_default"]
    answers = [serve(**{name: inputs[name][:size] for name in inputs}) for size in (1, 7)]
    np.save(f"{folder}.npy", np.concatenate([answer["probabilities"] for answer in answers]))
"""


@pytest.fixture
def exporting(here):
    """`export`, with Keras in this process."""

    def exported(*arguments, **options):
        here()
        return export(*arguments, **options)

    return exported


@pytest.fixture
def run_with_icv(cohort, guessing, tmp_path_factory):
    """As `untrained_run`, for any settings."""

    def run(changes):
        from keras_ad.training.fold import new_model

        folder = tmp_path_factory.mktemp("run")
        rows = read_manifest(cohort)
        write_manifest(rows.assign(icv=1.4e6 + 9000 * rows.index), folder / "m.csv")
        common = {"people.task": "ad-vs-cn", "split.folds": 2, "split.repeats": 1}
        with guessing() as jobs:
            train(folder / "m.csv", folder, settings=load_settings(changes=common | changes))
        for job in jobs:
            new_model(job, seed=job.number, earlier=None).save(job.folder.model)
        return folder

    return run


@pytest.fixture
def small_run(untrained_run, cohort):
    """Its settings name people."""
    first, second, *_ = pd.read_csv(cohort)["subject"]
    naming = {"split__never_test": (first,), "people__where": (f"subject != {second}", "age > 1")}
    return untrained_run("multi-roi", inputs="volumes", **naming)


@pytest.fixture
def no_graphs(monkeypatch):
    """The models whose conversion was asked for, and skipped."""
    asked = []
    monkeypatch.setattr("keras_ad.serving.exporting._convert", lambda *job: asked.append(job[-1]))
    return asked


def with_gaps(description):
    inputs = invented_inputs(description, 7)
    for name in description.features:
        inputs[name][0, -1] = inputs[name][3] = np.nan
    if description.kind.is_multimodal_2d and description.features and description.images:
        inputs["mri"][5] = np.nan
    return inputs


def of_each_fold(model, inputs):
    images = model.description.images
    for fold, file in model.files.items():
        own = dict(inputs)
        if "icv" in own:
            own["volumes"] = own["volumes"] / own.pop("icv")
        if images and images.fold_regions:
            own["mri"] = own["mri"][:, images.fold_regions[fold]]
        yield np.asarray(load(file)(own))


def assert_match_without_keras_ad(folders):
    expected = {}
    for folder in folders:
        model = StoredModel.open(folder)
        inputs = with_gaps(model.description)
        np.savez(f"{folder}.npz", **inputs)
        folds = list(of_each_fold(model, inputs))
        assert len(folds) == 1 or np.abs(folds[0] - folds[1]).max() > 1e-3
        expected[folder] = np.mean(folds, 0)[[0, *range(7)]]
    subprocess.run([sys.executable, "-c", ALONE, *folders], check=True, timeout=600)
    for folder, mean in expected.items():
        np.testing.assert_allclose(np.load(f"{folder}.npy"), mean, 0, 1e-4, equal_nan=False)


def test_each_network_matches_keras_where_keras_ad_is_absent(
    untrained_run, run_with_icv, exporting, tmp_path
):
    regions = run_with_icv({"network": BLOCKS, "regions": BY_FOLD, "features.divide_by_icv": True})
    # 64 tokens, so that the pairs between clusters are skipped as at full size.
    smmt = untrained_run("smmt", slices__size=128)
    exporting(regions, tmp_path / "multi-roi")
    exporting(smmt, tmp_path / "smmt")
    exporting(untrained_run("vi-adim"), tmp_path / "vi-adim", fold=2)
    assert "| `icv` | batch, 1 |" in (tmp_path / "multi-roi" / "model_card.md").read_text()
    assert [fold.name for fold in tmp_path.glob("vi-adim/fold-*")] == ["fold-2"]
    assert_match_without_keras_ad(list(tmp_path.iterdir()))


def test_litert_is_measured_and_no_byte_names_a_person_or_a_path(
    small_run, exporting, cohort, tmp_path, capfd
):
    exported = exporting(small_run, tmp_path / "model", format="litert")
    quantised, card = exported.quantised, (tmp_path / "model" / "model_card.md").read_text()
    assert not capfd.readouterr().out
    assert (quantised.is_real, quantised.examples) == (True, 11)
    assert quantised.largest_change < 0.02
    assert all(line in card and line in exported.as_text() for line in quantised.sentences())
    assert "certain values of subject, age \\> 1" in card
    assert "has not been tested" in card

    paths = [tmp_path, small_run, cohort.parent, Path(keras_ad.__file__).parent, sys.prefix]
    private = [*pd.read_csv(cohort)["subject"], *map(str, paths)]
    for file in filter(Path.is_file, tmp_path.rglob("*")):
        assert not [text for text in private if text.encode() in file.read_bytes()], file


def test_literts_attention_is_the_layers_own():
    tokens = np.random.default_rng(0).normal(size=(1, 40, 8)).astype(np.float32)
    for layer in (SelfAttention(2), SparseAttention(2)):
        np.testing.assert_allclose(layer(tokens), whole_attention(layer, tokens), atol=1e-5)


def test_a_description_loses_lists_of_people_and_exact_extremes(small_run):
    description = StoredModel.open(small_run).description
    listed = People(label_from="ptid", groups={"well": ["P1", "P2"], "ill": "P3, P4"})
    cleaned = anonymous(description.model_copy(update={"labelling": listed}), people=4)
    assert not re.search(r"P\d", cleaned.model_dump_json())
    assert cleaned.labelling.classes == ("well", "ill")
    exact, wide = description.usual["whole_brain"], cleaned.usual["whole_brain"]
    assert wide.lowest == 1e6 < exact.lowest < exact.highest <= wide.highest


def test_users_words_stay_text_in_the_card(small_run):
    words, model = "<b>x</b> | [y](z) `*w*`\n\n# v", StoredModel.open(small_run)
    changes = {"classes": ("CN", words), "volumes_source": words, "leaks": [words]}
    model = replace(model, description=model.description.model_copy(update=changes))
    page = MarkdownIt().enable("table").render(model_card(model, FinishedRun.read(small_run), None))
    assert "<th>&lt;b&gt;x&lt;/b&gt; | [y](z) `*w*` # v</th>" in page
    assert not re.search("<b>|<a |<em>|<h1>v", page)


def test_work_is_not_repeated_and_nothing_is_overwritten(small_run, exporting, no_graphs, tmp_path):
    out = tmp_path / "model"
    exporting(small_run, out)
    (out / "fold-1" / "model.keras").unlink()
    exporting(small_run, out)
    (out / "model_card.md").write_text("Mine.")
    exporting(small_run, out)
    assert len(no_graphs) == 2
    for target, options, why in [
        (out, {"format": "litert"}, r"model_card\.md was added or changed"),
        (out, {"fold": 1}, "other models"),
        (out, {"fold": 3}, "has only 1, 2"),
        (out, {"format": "onnx"}, "Choose from"),
        (out / "model_card.md", {}, "not an export"),
        (small_run, {}, "not an export"),
    ]:
        with pytest.raises(InputError, match=why):
            exporting(small_run, target, **options)
    assert (out / "model_card.md").read_text() == "Mine."
    assert list(tmp_path.iterdir()) == [out]


def test_a_damaged_fold_leaves_no_folder(small_run, exporting, tmp_path):
    run = shutil.copytree(small_run, tmp_path / "run")
    (run / "fold-2" / "model.keras").write_text("cut short")
    with pytest.raises(InputError, match=r"run/fold-2/model\.keras is damaged"):
        exporting(run, tmp_path / "model")
    assert list(tmp_path.iterdir()) == [run]


@pytest.mark.smoke
def test_the_command_is_quiet_and_does_without_the_manifest(small_run, tmp_path):
    run = shutil.copytree(small_run, tmp_path / "run")
    config = json.loads((run / "config.json").read_text())
    (run / "config.json").write_text(json.dumps(config | {"manifest": str(tmp_path / "gone.csv")}))
    command = [Path(sys.executable).with_name("keras-ad"), "export", run, "--out", tmp_path / "m"]
    for options in ([], ["--format", "litert"]):
        done = subprocess.run([*command, *options], capture_output=True, text=True, check=True)
    assert "32 invented inputs" in done.stdout
    assert len(done.stderr.splitlines()) == 2


UNEVEN = {"shape": (16, 16, 16), "by_fold": (BY_FOLD["names"][:2], BY_FOLD["names"][2:])}
OTHERS = {
    "multi-roi": {"network": BLOCKS, "regions.shape": (16, 16, 16), "features.divide_by_icv": True},
    "multi-roi sparse": {"network": BLOCKS | {"attention": "sparse"}, "regions": BY_FOLD | UNEVEN},
    "vi-adim": {"network": BLOCKS | {"weights": "random", "depth": 2}, "first_stage.depth": 0},
    "smmt": {"network": BLOCKS | {"cnn_widths": [4, 4, 4, 8]}},
    "3mt": {"network": BLOCKS, "inputs": "clinical,volumes"},
    "fusionnet": {"network": {"width": 32, "cnn_widths": [4, 4, 4, 8]}},
    "addfformer": {
        "network": BLOCKS | {"filter_width": 16, "filter_blocks": 1, "fusion_blocks": 1}
    },
    "regnet": {"network.weights": "random"},
}


@pytest.mark.smoke
@pytest.mark.parametrize("name", OTHERS)
def test_every_kind_of_network_converts(name, run_with_icv, exporting, tmp_path):
    slices = {} if "multi-roi" in name else {"slices.size": 64, "slices.count": 2}
    run = run_with_icv({"model": name.split()[0]} | slices | OTHERS[name])
    assert exporting(run, tmp_path / "model", format="litert").quantised.mean_change < 0.02
    assert_match_without_keras_ad([tmp_path / "model"])


@pytest.mark.smoke
@pytest.mark.parametrize(
    "changes",
    [{"model": "multi-roi"}, {"model": "vi-adim", "network.weights": "random"}, {"model": "smmt"}],
)
def test_the_papers_sizes_match_keras(changes, run_with_icv, exporting, tmp_path):
    exporting(run_with_icv(changes), tmp_path / "model")
    assert_match_without_keras_ad([tmp_path / "model"])
