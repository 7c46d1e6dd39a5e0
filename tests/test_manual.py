"""The manual's examples work, its links lead somewhere, and its reference is the real one."""

import inspect
import re
import shlex
import shutil
import sys
from dataclasses import fields, replace
from pathlib import Path
from typing import get_type_hints

import pandas as pd
import pytest
from invented import adni
from typer.main import get_command

import keras_ad
from keras_ad.cli.main import app, main
from keras_ad.cohorts.manifest import read_manifest
from keras_ad.cohorts.sources.reading import READERS
from keras_ad.imaging.synthetic import write_cohort
from keras_ad.settings.networks import NETWORKS
from keras_ad.settings.rivals import RIVALS, Rival
from keras_ad.settings.study import Settings, flattened, parse_assignments

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
PAGES = [*ROOT.glob("*.md"), ROOT / "data_manifests" / "README.md", *sorted(DOCS.rglob("*.md"))]
TUTORIALS = ["data.md", "multi-roi.md", "vi-adim.md", "smmt.md"]
PREPARED = Path("prepared/manifest.csv")
# Its examples need a cluster, so only their syntax is checked.
NOT_RUN = DOCS / "cluster.md"
FENCE = re.compile(r"^```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)
COMMANDS = get_command(app).commands

BLOCKS = {"network.width": 16, "network.heads": 2, "network.mlp_width": 16, "network.depth": 1}
SLICES = {"slices.size": 32, "slices.count": 2}
TINY = {
    "multi-roi": BLOCKS | {"regions.shape": (8, 8, 8)},
    "vi-adim": BLOCKS | SLICES | {"network.weights": "random"},
    "mobilenet-v3-small": SLICES | {"network.weights": "random"},
    "smmt": SLICES,
    "3mt": SLICES,
}


def blocks(page, language):
    return [code for kind, code in FENCE.findall(page.read_text()) if kind == language]


def command_lines(page):
    """From the program on, without the variables or launcher before it."""
    for code in blocks(page, "sh"):
        for line in code.replace("\\\n", " ").splitlines():
            if found := re.search(
                r"(?:^|\s)((?:keras-ad|python|make) [^&|;]*)", line.split("#")[0]
            ):
                yield shlex.split(found[1])


def prose(page):
    return FENCE.sub("", page.read_text())


def table_rows(page, heading):
    table = re.search(rf"^\| {heading} \|.*\n.*\n((?:\|.*\n)+)", page.read_text(), re.MULTILINE)
    return [[cell.strip() for cell in row.split("|")[1:-1]] for row in table[1].splitlines()]


def run_python(page):
    names = {"__name__": page.stem}
    for code in blocks(page, "python"):
        exec(compile(code, page.name, "exec"), names)
    return names


def test_every_link_and_anchor_exists_and_the_readme_leads_to_every_page():
    def anchors(page):
        headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
        return {re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings}

    broken, linked = [], set()
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
            target = (page.parent / path).resolve() if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
            if page == ROOT / "README.md":
                linked.add(target)
    assert not broken, "\n".join(broken)
    assert set(DOCS.rglob("*.md")) - linked == set()


def test_every_command_line_parses(script, monkeypatch):
    def parse(command, arguments):
        options = command.make_context("manual", arguments).params
        for key in parse_assignments(options.get("assignments") or ()):
            assert any(f"{key}.".startswith(f"{known}.") for known in flattened(Settings())), key

    def parse_script(script_app):
        parse(get_command(script_app), sys.argv[1:])
        sys.exit()

    monkeypatch.setattr("keras_ad.cli.experiments.run_app", parse_script)
    targets = re.search(r"^\.PHONY: (.*)", (ROOT / "Makefile").read_text(), re.MULTILINE)[1].split()
    lines = [line for page in PAGES for line in command_lines(page)]
    assert len(lines) > 50
    for program, first, *arguments in lines:
        if program == "keras-ad":
            parse(COMMANDS[first], arguments)
        elif program == "make":
            assert first in targets
        elif first.startswith("experiments/"):
            script(ROOT / first, *arguments)
        elif first.startswith("benchmarks/"):
            assert (ROOT / first).is_file()


def test_the_reference_has_each_commands_options():
    page = DOCS / "commands.md"
    groups = {name: options for name, options, _ in table_rows(page, "Group")}
    listed = {}
    for usage, _, own, shared in table_rows(page, "Command"):
        options = own + "".join(groups[name] for name in re.findall(r"\w+", shared))
        listed[re.search(r"\w+", usage)[0]] = set(re.findall(r"--[\w-]+", options))
    assert listed == {
        name: {each.opts[0] for each in command.params if each.opts[0].startswith("--")}
        for name, command in COMMANDS.items()
    }


def test_the_reference_has_each_functions_signature_and_result():
    rows = {row[0].split("(")[0][1:]: row for row in table_rows(DOCS / "python.md", "Function")}
    assert set(rows) == {name for name in dir(keras_ad) if name.islower()} - {"models"}
    for name, (written, returns) in rows.items():
        function = getattr(keras_ad, name)
        parameters = inspect.signature(function).parameters.values()
        bare = inspect.Signature([each.replace(annotation=each.empty) for each in parameters])
        assert written == f"`{name}{bare}`"
        for attribute in re.findall(r"`\.(\w+)`", returns):
            result = get_type_hints(function)["return"]
            assert attribute in [*dir(result), *(field.name for field in fields(result))]


@pytest.fixture
def newcomer(quickly, monkeypatch, tmp_path):
    """In a clone, beside an ADNI download and a new head. Networks are tiny, and have two folds."""
    heads = read_manifest(write_cohort(tmp_path / "heads", people=19, space="mni", voxel_mm=8))
    people = heads[:18].assign(number=range(1, 19), cdr=[0, 1] * 6 + [0.5] * 6)
    download = adni.write_download(tmp_path / "download", people)
    shutil.make_archive(tmp_path / "ADNI", "zip", download, "ADNI")
    shutil.move(download / "tables", tmp_path / "adni_tables")
    shutil.copyfile(heads["image"].iloc[-1], tmp_path / "head.nii.gz")
    monkeypatch.chdir(tmp_path)

    for name, changes in TINY.items():
        recipe = {**NETWORKS[name].recipe, **changes, "split.folds": 2}
        monkeypatch.setitem(NETWORKS, name, replace(NETWORKS[name], recipe=recipe))
    quickly(with_network=lambda job: job.folder.path.parent.name in ("run", "vit"))
    monkeypatch.setattr("keras_ad.serving.predictor._warm_up", lambda _: None)


def test_the_tutorials_and_the_python_examples_run(newcomer, script, monkeypatch):
    for page in TUTORIALS:
        for program, first, *arguments in command_lines(DOCS / page):
            if program == "keras-ad":
                monkeypatch.setattr("sys.argv", [program, first, *arguments])
                with pytest.raises(SystemExit, match=r"^0$"):
                    main()
            elif not first.endswith("/all.py"):  # tests/experiments runs those.
                status, _, said = script(ROOT / first, *arguments)
                assert status == 0, said
        promised = re.findall(r"`([\w/-]+\.(?:html|csv))`", prose(DOCS / page).split("## W")[0])
        assert [name for name in promised if "/" in name and not Path(name).exists()] == []
    assert pd.read_csv("P.csv")[["p_CN", "p_AD"]].sum(axis=1).item() == pytest.approx(1, abs=1e-3)

    for code in blocks(NOT_RUN, "python"):
        compile(code, NOT_RUN.name, "exec")
    for page in sorted(set(PAGES) - {NOT_RUN, DOCS / "experiments.md"}):
        run_python(page)

    Path("depth.py").write_text(*blocks(DOCS / "experiments.md", "python"))
    shutil.copy(ROOT / "experiments" / "multi_roi" / "paper.py", ".")
    # Regions of one's own spare the twelve runs that choose hemispheres.
    options = ["--out", "depth", "--set", 'regions.names=["hippocampus_left"]']
    status, printed, said = script(Path("depth.py").absolute(), PREPARED, *options)
    assert (status, "Two blocks" in printed) == (0, True), said


def test_a_network_and_a_cohort_can_be_added_as_described(monkeypatch, tmp_path):
    from keras_ad.models.rivals.catalog import ARCHITECTURES, Architecture

    added = run_python(DOCS / "extending.md") | {"Architecture": Architecture, "Rival": Rival}
    listings = table_rows(DOCS / "extending.md", "In")
    for (_, line, _), listing in zip(listings, (ARCHITECTURES, RIVALS), strict=True):
        monkeypatch.setitem(listing, *eval(f"{{{line.strip('`')}}}", added).popitem())
    network = keras_ad.models.rival("small-cnn", size=32, weights=None)
    assert network.output.shape == (None, 3)
    assert network.get_layer("feature_map").output.shape == (None, 7, 7, 32)

    monkeypatch.setitem(READERS, "the clinic", added["read_clinic"])
    (tmp_path / "visits.csv").write_text("Clinic ID,MMS total,CDR\n7,29,0\n8,21,1\n")
    rows = read_manifest(keras_ad.manifest(tmp_path / "visits.csv", tmp_path / "m.csv"))
    assert rows[["subject", "mmse"]].to_numpy().tolist() == [["CLINIC_7", 29], ["CLINIC_8", 21]]
