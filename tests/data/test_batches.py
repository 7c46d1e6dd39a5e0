import numpy as np

from keras_ad.data.batches import batches
from keras_ad.data.examples import Examples


def test_each_epoch_has_every_scan_once_with_its_own_crops_label_and_weight(tmp_path):
    np.save(tmp_path / "crops.npy", np.arange(20, dtype="float16").reshape(20, 1, 1, 1, 1))
    numbers = np.arange(7)
    examples = Examples(
        numbers % 2, {"clinical": numbers[:, None]}, tmp_path / "crops.npy", 2 * numbers
    )
    feed = batches(examples, 3, np.array([1, 5]), shuffle_seed=0, epochs=range(2))
    seen = [
        (x["clinical"].item(), x["mri"].item(), y, w)
        for x, y, w in feed.unbatch().as_numpy_iterator()
    ]
    epochs = seen[:7], seen[7:]
    assert epochs[0] != epochs[1]
    assert (
        sorted(epochs[0])
        == sorted(epochs[1])
        == [(n, 2 * n, n % 2, 1 + n % 2 * 4) for n in numbers]
    )


def test_augmented_epochs_differ_follow_the_seed_and_fill_their_last_batch(tmp_path):
    np.save(tmp_path / "slices.npy", np.full((1, 5, 1, 16, 16), 0.5, "float16"))
    slices = Examples(
        np.zeros(5, int), {}, tmp_path / "slices.npy", np.arange(5), None, (16, 16, 1)
    )

    def two_epochs(first=0, **options):
        feed = batches(slices, 2, np.ones(1), epochs=range(first, first + 2), **options)
        return np.array(np.split(np.array([x["mri"] for x, _, _ in feed.unbatch()]), 2))

    augmented = two_epochs(shuffle_seed=3, fill_to=4, augment=True)
    assert augmented.shape == (2, 8, 16, 16, 1)
    assert len(np.unique(augmented.mean((2, 3, 4)))) == 16
    later = two_epochs(1, shuffle_seed=3, fill_to=4, augment=True)
    np.testing.assert_array_equal(augmented[1], later[0])
    assert (two_epochs() == 0.5).all()


def test_the_feeds_threads_parse_no_header(tmp_path, monkeypatch):
    np.save(tmp_path / "crops.npy", np.ones((4, 1, 2, 2, 2), "float16"))
    examples = Examples(np.zeros(4, int), {}, tmp_path / "crops.npy", np.arange(4))
    feed = batches(examples, 1, np.ones(1))
    monkeypatch.delattr(np, "load")
    assert sum(x["mri"].sum() for x, _, _ in feed.as_numpy_iterator()) == 32
