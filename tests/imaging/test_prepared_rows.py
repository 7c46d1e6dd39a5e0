from pathlib import Path

import pandas as pd

from keras_ad.cohorts.columns import VOLUME_LIMITS, VOLUMES
from keras_ad.imaging.prepared_rows import with_results
from keras_ad.imaging.scan_folders import ScanFolder, ScanResult
from keras_ad.settings.preprocessing import Preprocessing

MM3 = {name: limits.lowest for name, limits in VOLUME_LIMITS.items()}
OURS = ScanResult(volumes=MM3, icv_source="skull")
FOLDER = ScanFolder(Path("/out/a"), Path("/in/a.nii"), "native", Preprocessing())


def merge(result, **given):
    """Scan a is preprocessed, and b has no image."""
    rows = pd.DataFrame({"scan": ["a", "b"], "space": "native", "volumes_source": "mine", **given})
    return with_results(rows, {"a": result}, {"a": FOLDER}, Preprocessing())


def test_some_volumes_of_the_users_move_aside_in_every_row():
    rows = merge(OURS, icv=[5.0, 6.0])
    assert rows["given_icv"].tolist() == [5, 6]
    assert rows["given_volumes_source"].tolist() == ["mine", "mine"]
    assert rows["icv"].fillna(0).tolist() == [MM3["icv"], 0]
    assert rows["volumes_source"].fillna("").tolist() == ["keras-ad 1 (full)", ""]


def test_a_full_set_of_the_users_volumes_stays():
    rows = merge(OURS, **{name: [5.0, 6.0] for name in VOLUMES})
    assert rows["csf"].tolist() == [5, 6]
    assert rows["volumes_source"].tolist() == ["mine", "mine"]
    assert rows["measured_csf"].fillna(0).tolist() == [MM3["csf"], 0]


def test_a_scan_can_join_scans_that_we_measured_earlier():
    rows = merge(OURS, icv=[None, 6.0], volumes_source=[None, "keras-ad 1 (full)"])
    assert rows["icv"].tolist() == [MM3["icv"], 6]
    assert "given_icv" not in rows


def test_volumes_stay_where_none_are_measured():
    rows = merge(ScanResult(grid="any"), icv=[5.0, 6.0])
    assert rows["icv"].tolist() == [5, 6]
    assert "given_icv" not in rows


def test_a_failed_scan_has_no_volumes():
    rows = merge(ScanResult(problem="Bad.", volumes=OURS.volumes))
    assert rows.loc[0, ["qc", "qc_reason"]].tolist() == ["fail", "Bad."]
    assert rows[list(VOLUMES)].isna().all(axis=None)


def test_full_sets_from_two_methods_give_way_to_ours():
    given = dict.fromkeys(VOLUMES, 5.0) | {"volumes_source": ["FreeSurfer 4", "FreeSurfer 7"]}
    rows = pd.DataFrame({"scan": ["a", "b"], "space": "native", **given})
    rows = with_results(
        rows, dict.fromkeys("ab", OURS), dict.fromkeys("ab", FOLDER), Preprocessing()
    )
    assert rows["csf"].tolist() == [MM3["csf"]] * 2


def test_an_impossible_measurement_does_not_reach_the_manifest():
    rows = merge(ScanResult(volumes=MM3 | {"csf": 3.0}))
    assert rows.loc[0, list(VOLUMES)].isna().sum() == 1
