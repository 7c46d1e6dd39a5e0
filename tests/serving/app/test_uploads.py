import asyncio
import gzip
import io
import tarfile
import zipfile

import httpx2
import pytest
from invented.dicom_series import write_series

from keras_ad.serving.app.limits import MIB

FORM = {"Content-Type": "multipart/form-data; boundary=b"}
FILE_BEGINS = b'--b\r\nContent-Disposition: form-data; name="files"; filename="T1.nii"\r\n\r\n'
ZEROS = bytes(3 * MIB)


def zipped(files, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(content := io.BytesIO(), "w", method) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return content.getvalue()


def tarred(files, **attributes):
    with tarfile.open(fileobj=(content := io.BytesIO()), mode="w:gz") as archive:
        for name, data in files.items():
            member = tarfile.TarInfo(name)
            for attribute, value in {"size": len(data), **attributes}.items():
                setattr(member, attribute, value)
            archive.addfile(member, io.BytesIO(data))
    return content.getvalue()


SIX = {f"{number}.dcm": b"x" for number in range(6)}
REFUSED = {
    "large": ({"T1.nii": ZEROS}, 413, "over the limit of 1 MiB"),
    "nii.gz": ({"T1.nii.gz": gzip.compress(ZEROS)}, 413, "Unpacked"),
    "mgz": ({"T1.mgz": gzip.compress(ZEROS)}, 413, "Unpacked"),
    "zip": ({"a.zip": zipped({"T1.nii": ZEROS})}, 413, "Unpacked"),
    "tar": ({"a.tgz": tarred({"T1.nii": ZEROS})}, 413, "Unpacked"),
    "gz in zip": ({"a.zip": zipped({"T1.nii.gz": gzip.compress(ZEROS)})}, 413, "Unpacked"),
    "many": (SIX, 413, "5 files"),
    "many in zip": ({"a.zip": zipped(SIX)}, 413, "5 files"),
    "many in tar": ({"a.tgz": tarred(SIX)}, 413, "5 files"),
    "out of zip": ({"a.zip": zipped({"../../../out.nii": b"x"})}, 422, "lead out of"),
    "out of tar": ({"a.tgz": tarred({"../../../out.nii": b"x"})}, 422, "lead out of"),
    "link": (
        {"a.tgz": tarred({"T1.nii": b""}, type=tarfile.SYMTYPE, linkname="x")},
        422,
        "no scan",
    ),
    "deep": ({"a.zip": zipped({"a/" * 30 + "T1.nii": b"x"})}, 422, "too long or too odd"),
    "bzip2": ({"a.zip": zipped({"T1.nii": b"x"}, zipfile.ZIP_BZIP2)}, 422, "not an ordinary"),
    "cut gz": ({"T1.nii.gz": gzip.compress(b"x" * 999)[:-9]}, 422, "T1.nii.gz is truncated"),
    "no zip": ({"a.zip": b"x"}, 422, "a.zip is truncated"),
    "no tar": ({"a.tar": b"x"}, 422, "a.tar is truncated"),
    "dots": ({"..": b"x"}, 422, "too long or too odd"),
    "two": ({"a.nii": b"x", "b.mgh": b"x"}, 422, "2 scans"),
    "text": ({"notes.txt": b"x"}, 422, "no scan"),
    "none": ({}, 422, "needs a scan"),
}


@pytest.mark.parametrize("kind", REFUSED)
def test_a_bad_upload_is_refused_and_leaves_nothing(run, start, tmp_path, kind):
    files, status, message = REFUSED[kind]
    served = start(run, upload_mib=1, unpacked_mib=2, files=5)
    response = served.send(files, age=70)
    assert response.status_code == status and message in response.json()["detail"]
    assert str(tmp_path) not in response.text
    assert served.files() == [] and not list(tmp_path.rglob("out.nii"))


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"mmse": 45}, "from 0 to 30"),
        ({"qc": "pass"}, "no value called qc"),
        ({"subject": "x" * 300}, "over 200 bytes"),
    ],
)
def test_bad_values_are_refused(run, start, scan, values, message):
    response = start(run).send(scan, **values)
    assert response.status_code == 422 and message in response.json()["detail"]


def test_the_scan_is_found_among_the_files(run, start, tmp_path):
    series = {file.name: file.read_bytes() for file in write_series(tmp_path / "dicom").iterdir()}
    served = start(run)
    for files, scan in [
        ({"S1.hdr": b"x", "S1.img": b"x"}, "S1.hdr"),
        ({"../../S1.nii": b"x"}, "S1.nii"),
        (series, "."),
        ({"S1.tar.gz": tarred({f"T1/{name}": data for name, data in series.items()})}, "."),
        ({"S1.zip": zipped({"a/T1.nii": b"x", "a/._T1.nii": b"x", "a.png": b"x"})}, "a/T1.nii"),
    ]:
        assert served.send(files).json()["scan"] == scan


def post_streams(served, *streams):
    async def all_at_once():
        transport = httpx2.ASGITransport(served.app)
        async with httpx2.AsyncClient(transport=transport, base_url="http://localhost") as client:
            posts = (client.post("/api/cases", content=each, headers=FORM) for each in streams)
            return await asyncio.gather(*posts)

    return asyncio.run(all_at_once())


def test_an_endless_upload_without_a_length_is_cut_off(run, start):
    async def endless():
        yield FILE_BEGINS
        while True:
            yield bytes(2**16)

    served = start(run, upload_mib=1)
    (response,) = post_streams(served, endless())
    assert response.status_code == 413 and served.files() == []


def test_an_upload_that_is_cut_short_is_no_case(run, start):
    served = start(run)
    for response in [*post_streams(served, FILE_BEGINS + b"x", b"x"), served.send()]:
        assert response.status_code == 422 and "cut short" in response.text
    assert served.files() == []


def test_of_twenty_at_once_each_is_accepted_or_told_to_wait(run, start):
    served = start(run, queue=3)
    responses = post_streams(served, *[FILE_BEGINS + b"x\r\n--b--\r\n"] * 20)
    assert sorted(each.status_code for each in responses) == [202] * 3 + [503] * 17
    assert all(each.headers["Retry-After"] for each in responses if each.status_code == 503)
    assert [case["ahead"] for case in served.client.get("/api/cases").json()] == [2, 1, 0]
    served.line.finish_all()
    served.accepted({"T1.nii": b"x"})
