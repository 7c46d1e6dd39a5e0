import runpy
from pathlib import Path
from types import SimpleNamespace

table = SimpleNamespace(**runpy.run_path(Path(__file__).parents[2] / "benchmarks" / "table.py"))


def test_a_group_replaces_only_its_own_rows(tmp_path):
    page, order = tmp_path / "page.md", ["job", "job-too"]
    page.write_text(f"Before\n{table.BEGIN}\n{table.END}\nAfter\n")
    table.replace_rows(page, "job-too", [table.Row("Kept", "", "1 s")], order)
    table.replace_rows(page, "job", [table.Row("Old", "", "9 s")] * 2, order)
    table.replace_rows(page, "job", [table.Row("New", "x", "2 s", "3 s", 1.5, "2x", False)], order)
    assert page.read_text().splitlines() == [
        *("Before", table.BEGIN, "", *table.HEADER),
        "| job | New | x | 2 s | 3 s | 1.50x | 2x | **no** |",
        "| job-too | Kept |  | 1 s |  |  |  |  |",
        *("", table.END, "After"),
    ]
