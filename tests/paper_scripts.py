"""What the tests of the papers' scripts share."""

from pathlib import Path

EXPERIMENTS = Path(__file__).parents[1] / "experiments"


def only(*texts):
    return [word for text in texts for word in ("--only", text)]


def run_all(script, paper, arguments, out, tables):
    """Run all.py, which must make these tables. Returns its stdout and stderr."""
    status, printed, said = script(f"{paper}/all.py", *arguments)
    assert (status, "Left out" in said) == (0, False), said
    for number in tables:
        assert "Scale smoke" in (out / f"table{number}.tex").read_text()
    return printed, said


def run_each_again(script, paper, arguments, runs_by_script=None):
    """After all.py, each script works alone and has nothing left to train."""
    for file in sorted((EXPERIMENTS / paper).glob("*.py")):
        if file.stem not in ("all", "paper", "published"):
            some = only(*(runs_by_script or {}).get(file.name.split("_")[0], []))
            status, printed, said = script(file, *arguments, *some)
            assert (status, "Runs to train: 0" in said, "Scale smoke" in printed) == (0, True, True)
