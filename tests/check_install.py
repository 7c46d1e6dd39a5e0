"""`make check-install`: the last commit, installed with its dependencies as a user would.

As root, the second user is `nobody`, who must be able to run the interpreter in PYTHON.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd
import pytest

CHECKOUT = Path(__file__).resolve().parents[1]
GIT_URL = f"git+{CHECKOUT.as_uri()}"
PYTHON = os.environ.get("PYTHON", sys.executable)
NOT_ROOT = {"user": "nobody", "group": 65534, "extra_groups": []} if os.getuid() == 0 else {}


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "Traceback" not in done.stderr
    return done.stdout


def files_in(folder):
    files = (file for file in folder.rglob("*") if file.is_file() and file.suffix != ".pyc")
    return {str(file.relative_to(folder)) for file in files}


def demo(source, home, out, user):
    """From a new environment in `home`, which only its installer may write to."""
    environment, work, scratch = (home / name for name in ("venv", f"{out} work", "tmp"))
    run(PYTHON, "-m", "venv", environment, cwd=home.parent)
    run(environment / "bin" / "pip", "install", source, cwd=home)
    installed = files_in(environment)
    for folder in (home, work, scratch):
        folder.mkdir(exist_ok=True)
        if user:
            shutil.chown(folder, user["user"])
    variables = {"HOME": str(home), "TMPDIR": str(scratch), "PATH": os.defpath}
    command = environment / "bin" / "keras-ad"
    printed = run(command, "demo", "--out", out, cwd=work, env=variables, **user)
    assert f"Report: {out}/report.html" in printed
    assert files_in(environment) == installed
    return work / out


@pytest.fixture(scope="module")
def place():
    """pytest's own temporary folders are closed to other users."""
    with tempfile.TemporaryDirectory(prefix="keras-ad-install-") as folder:
        Path(folder).chmod(0o755)
        run(PYTHON, "--version", cwd=folder, **NOT_ROOT)
        yield Path(folder)


@pytest.fixture(scope="module")
def wheel(place):
    run("git", "clone", CHECKOUT, place / "clone")
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", place, place / "clone")
    return next(place.glob("*.whl"))


@pytest.fixture(scope="module")
def from_the_wheel(place, wheel):
    return demo(wheel, place / "José Núñez", "résultat 1", NOT_ROOT)


def test_the_wheel_and_the_git_url_install_every_file(place, wheel):
    committed = run("git", "ls-files", cwd=place / "clone" / "keras_ad").splitlines()
    for name, source in {"wheel": wheel, "url": GIT_URL}.items():
        run(sys.executable, "-m", "pip", "install", "--no-deps", "--target", place / name, source)
        assert files_in(place / name / "keras_ad") == set(committed)


def test_the_report_is_whole_for_another_user_with_spaces_and_accents(from_the_wheel):
    metrics = json.loads((from_the_wheel / "metrics.json").read_text())
    assert metrics["people"] == {"CN": 20, "AD": 20}
    assert metrics["model"]["auc"]["mean"] > 0.9
    page = (from_the_wheel / "report.html").read_text()
    assert page.count('src="data:image/png;base64,iVBOR') == page.count("<img") >= 3
    assert all(words in page for words in ("Synthetic data", "MMSE alone", "kWh", "</html>"))


def test_the_git_url_gives_the_same_result_in_plain_paths(place, from_the_wheel):
    from_the_url = demo(GIT_URL, place / "plain", "result", user={})
    ours, theirs = (pd.read_csv(out / "predictions.csv") for out in (from_the_wheel, from_the_url))
    pd.testing.assert_frame_equal(ours, theirs, check_exact=True)
