import tomllib

import pytest
from pydantic import ValidationError

from keras_ad.settings.regions import Regions


def test_boxes_come_from_toml_and_survive_json():
    table = tomllib.loads("[regions.boxes]\nfront = [[0, 64], [64, 128], [0, 32]]")
    settings = Regions(**table["regions"])
    assert settings.boxes == {"front": ((0, 64), (64, 128), (0, 32))}
    assert Regions.model_validate_json(settings.model_dump_json()) == settings


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"names": ["hippocampus"]}, "no region hippocampus; choose from .*hippocampus_left"),
        ({"names": []}, "at least 1"),
        ({"names": ["fornix_left", "fornix_left"]}, "only once"),
        ({"shape": [25, 0, 32]}, "greater than 0"),
        ({"boxes": {"flat": [[0, 4], [3, 3], [0, 4]]}}, "flat as 0 <= start < stop"),
        ({"boxes": {"a": [[0, 4]] * 3}, "label_image": "labels.nii"}, "not both"),
    ],
)
def test_bad_settings_are_refused(values, message):
    with pytest.raises(ValidationError, match=message):
        Regions(**values)
