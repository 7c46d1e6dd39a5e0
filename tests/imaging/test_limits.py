import gzip
import shutil
import struct
import tracemalloc
import zlib

import nibabel as nib
import numpy as np
import pydicom
import pytest
from invented.dicom_series import write_series
from PIL import Image

from keras_ad.errors import InputError
from keras_ad.imaging import limits
from keras_ad.imaging.scans import load_scan
from keras_ad.imaging.slices import load_slice

HEADERS = {
    "a.nii": nib.Nifti1Header,
    "a.nii.gz": nib.Nifti2Header,
    "a.hdr": nib.AnalyzeHeader,
    "a.hdr.gz": nib.AnalyzeHeader,
    "a.mgh": nib.MGHImage.header_class,
    "a.mgz": nib.MGHImage.header_class,
}


def header_alone(path, kind, shape):
    header = kind()
    header.set_data_shape(shape)
    packed = gzip.compress if path.name.endswith("z") else bytes
    for name in {path.name, path.name.replace("hdr", "img")}:
        path.with_name(name).write_bytes(packed(header.binaryblock + bytes(1000)))
    return path


def refused_cheaply(load, path, words):
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=words):
            load(path)
        assert tracemalloc.get_traced_memory()[1] < 20e6
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("name", HEADERS)
@pytest.mark.parametrize(("side", "words"), [(30_000, "claims 30000x30000x"), (512, "truncated")])
def test_a_small_file_that_claims_a_huge_volume_costs_no_memory(tmp_path, name, side, words):
    refused_cheaply(load_scan, header_alone(tmp_path / name, HEADERS[name], [side] * 3), words)


def test_nor_does_a_flat_nifti(tmp_path):
    path = header_alone(tmp_path / "a.nii", nib.Nifti1Header, (30_000, 30_000))
    refused_cheaply(load_slice, path, "claims 30000x30000 pixels")


@pytest.mark.parametrize("size", [(4097, 2), (12_000, 12_000), (60_000, 60_000)])
def test_nor_does_a_picture(tmp_path, size):
    Image.fromarray(np.eye(4, dtype=np.uint8)).save(path := tmp_path / "a.png")
    png = path.read_bytes()
    chunk = b"IHDR" + struct.pack(">2I", *size) + png[24:29]
    path.write_bytes(png[:12] + chunk + struct.pack(">I", zlib.crc32(chunk)) + png[33:])
    refused_cheaply(load_slice, path, "the limit is 4096 a side")


@pytest.mark.parametrize("claim", [{"Rows": 60_000, "Columns": 60_000}, {"NumberOfFrames": 10**8}])
def test_nor_does_one_file_of_a_dicom_series(tmp_path, claim):
    image = pydicom.dcmread(file := write_series(tmp_path) / "004.dcm")
    image.update(claim)
    image.save_as(file)
    refused_cheaply(load_scan, tmp_path, r"claims \d+x\d+x\d+ voxels")


@pytest.mark.parametrize("kind", ["zip", "gztar"])
def test_an_archive_is_measured_before_it_is_unpacked(tmp_path, monkeypatch, kind):
    archive = shutil.make_archive(tmp_path / "t1", kind, write_series(tmp_path / "t1"))
    monkeypatch.setattr(limits, "MOST_UNPACKED_GIB", 1000 / 2**30)
    with pytest.raises(InputError, match="the limit for one series"):
        load_scan(tmp_path / archive)
