from pathlib import Path

import pytest

from keras_ad.errors import InputError
from keras_ad.settings.study import Settings, flattened, load_settings, parse_assignments


def test_the_defaults_are_table_2():
    table_2 = {
        "regions.shape": [25, 32, 32],
        "training.optimizer": "adamw",
        "training.learning_rate": 1e-4,
        "training.weight_decay": 1e-3,
        "training.clip_value": 0.5,
        "training.batch_size": 6,
        "training.epochs": 100,
        "network.depth": 4,
        "network.width": 128,
        "network.heads": 4,
        "network.tubelet": [4, 4, 4],
        "network.dropout": 0.2,
    }
    assert table_2.items() <= flattened(Settings()).items()


def test_changes_overrule_the_file_and_paths_start_from_it(tmp_path):
    file = tmp_path / "settings.toml"
    file.write_text('\ufeffseed = 3\n[training]\nepochs = 5\n[regions]\nlabel_image = "labels.nii"')
    changes = ["training.epochs=9", "inputs=volumes,MRI", "regions.shape = [8, 8, 8]"]
    settings = load_settings(file, parse_assignments(changes))
    assert (settings.seed, settings.training.epochs, settings.inputs) == (3, 9, ("mri", "volumes"))
    assert settings.regions.shape == (8, 8, 8)
    assert settings.regions.label_image == tmp_path / "labels.nii"


def test_every_problem_is_named_at_once():
    with pytest.raises(InputError) as caught:
        load_settings(changes={"epochs": 3, "network.heads": 5, "split.folds": 1})
    assert sorted(caught.value.problems) == [
        "Setting network: width (128) must be a multiple of heads (5).",
        "Setting split.folds cannot be 1. Input should be greater than or equal to 2.",
        "There is no setting epochs. Did you mean training.epochs?",
    ]


def test_a_broken_file_is_named_with_its_line(tmp_path):
    (tmp_path / "bad.toml").write_text("seed = 1\nepochs: 3")
    with pytest.raises(InputError, match=r"bad\.toml.*line 2"):
        load_settings(tmp_path / "bad.toml")


def test_the_manual_lists_every_setting():
    manual = (Path(__file__).parents[2] / "docs" / "settings.md").read_text()
    assert [name for name in flattened(Settings()) if f"`{name}`" not in manual] == []


def test_a_model_brings_its_papers_recipe_under_the_users_changes():
    settings = load_settings(changes={"model": "vi-adim", "split.folds": 7})
    first, second = settings.of_first_stage().training, settings.training
    assert (first.optimizer, first.learning_rate, first.momentum) == ("sgd", 0.01, 0.9)
    assert (second.optimizer, second.learning_rate, second.weight_decay) == ("adamw", 1e-4, 0.01)
    assert (settings.of_first_stage().network.depth, settings.network.depth) == (11, 6)
    assert (second.batch_size, second.epochs, settings.people.classes) == (
        64,
        50,
        ("CN", "MCI", "AD"),
    )
    assert settings.not_default() == {"model": "vi-adim", "split": {"folds": 7}}
    assert Settings.model_validate_json(settings.model_dump_json()) == settings


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"model": "resnet"}, "no network 'resnet'; choose from multi-roi, vi-adim"),
        ({"model": "resnet50", "network.depth": 2}, "network.depth does not apply to resnet50"),
        ({"slices.size": 64}, "slices.size does not apply to multi-roi"),
        ({"split.by": "slice"}, "is for the 2D networks"),
        ({"model": "vi-adim", "inputs": "mri,clinical"}, "sees only slices"),
        ({"model": "vi-adim", "network.depth": 12}, "or 0 for no first stage"),
        ({"model": "vi-adim", "slices.size": 100}, "a multiple of network.patch"),
    ],
)
def test_a_setting_that_does_not_fit_the_model_is_refused(changes, message):
    with pytest.raises(InputError, match=message):
        load_settings(changes=changes)
