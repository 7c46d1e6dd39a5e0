"""Time every command beside its peers, and write the table of docs/performance.md.

Each group replaces its own rows as soon as it ends. Run it on an idle machine.
"""

import argparse
import multiprocessing
import pkgutil
import sys
import tempfile
import time
from pathlib import Path

from measuring import HERE, Bench
from table import replace_rows

# The function that yields a group's rows, and about how many minutes it takes on two cores.
GROUPS = {
    "job": ("whole_job:short", 12),
    "longer-job": ("whole_job:longer", 17),
    "multi-roi": ("training_step:rows", 5),
    "vi-adim": ("vit_step:rows", 4),
    "vi-adim-fold": ("vit_fold:rows", 2),
    "smmt": ("smmt_step:rows", 2),
    "sparse": ("sparse_attention:rows", 5),
    "ants": ("preprocessing:beside_ants", 5),
    "cores": ("preprocessing:by_cores", 3),
    "best": ("recipes:rows", 7),
    "tables": ("commands:tables", 1),
    "scale": ("scale:rows", 6),
    "small": ("commands:small", 6),
    "large": ("commands:large", 9),
    "audit": ("commands:audit", 6),
    "demo": ("commands:demo", 5),
    "manifest": ("indexing:rows", 4),
    "search": ("search_memory:rows", 3),
    "slice-maps": ("explaining:rows", 2),
    "serving": ("serving:rows", 10),
}


def run_group(name: str, options: argparse.Namespace) -> None:
    rows = []
    with tempfile.TemporaryDirectory() as work:
        bench = Bench(Path(work), options.toy, options.heads, options.ants, options.model)
        for row in pkgutil.resolve_name(GROUPS[name][0])(bench):
            print(row.line(name), flush=True)
            rows.append(row)
    if not options.toy:
        replace_rows(options.page, name, rows, list(GROUPS))


def main() -> None:
    minutes = ", ".join(f"{name} {minutes}" for name, (_, minutes) in GROUPS.items())
    parser = argparse.ArgumentParser(description=__doc__, epilog=f"Minutes: {minutes}.")
    parser.add_argument("--only", nargs="+", choices=GROUPS, default=GROUPS, metavar="GROUP")
    parser.add_argument("--heads", type=int, choices=range(1, 5), default=4, help="beside ANTsPy")
    parser.add_argument(
        "--ants", type=Path, default=HERE.parent / ".venv/ants/bin/python", help="ANTsPy's Python"
    )
    parser.add_argument(
        "--model", type=Path, nargs="+", default=[], help="runs or exports to serve, in MNI space"
    )
    parser.add_argument("--page", type=Path, default=HERE.parent / "docs" / "performance.md")
    parser.add_argument("--toy", action="store_true", help="try the scripts, and write nothing")
    options, failed = parser.parse_args(), []
    for name in options.only:
        # A process each, since TensorFlow's threads are set once.
        group = multiprocessing.get_context("spawn").Process(target=run_group, args=(name, options))
        start = time.monotonic()
        group.start()
        group.join()
        print(f"{name} took {(time.monotonic() - start) / 60:.1f} minutes.\n", file=sys.stderr)
        failed += [name] if group.exitcode else []
    if failed:
        sys.exit(f"These groups failed, and keep their earlier rows: {', '.join(failed)}.")


if __name__ == "__main__":
    main()
