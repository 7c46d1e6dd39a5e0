import numpy as np

from keras_ad.data.batches import batches
from keras_ad.data.examples import Examples


def test_each_epoch_has_every_scan_once_with_its_own_crops_label_and_weight(tmp_path):
    np.save(tmp_path / "crops.npy", np.arange(20, dtype="float16").reshape(20, 1, 1, 1, 1))
    numbers = np.arange(7)
    examples = Examples(
        numbers % 2, {"clinical": numbers[:, None]}, tmp_path / "crops.npy", 2 * numbers
    )
    feed = batches(examples, 3, np.array([1, 5]), shuffle_seed=0)
    epochs = [
        [
            (x["clinical"].item(), x["mri"].item(), y, w)
            for x, y, w in feed.unbatch().as_numpy_iterator()
        ]
        for _ in range(2)
    ]
    assert epochs[0] != epochs[1]
    assert (
        sorted(epochs[0])
        == sorted(epochs[1])
        == [(n, 2 * n, n % 2, 1 + n % 2 * 4) for n in numbers]
    )
