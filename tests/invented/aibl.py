"""An AIBL download of invented people."""

from collections import defaultdict
from datetime import date
from pathlib import Path

from invented.ida import coded, stage, write_csv, write_image

SEEN, SCANNED = date(2008, 3, 4), date(2008, 4, 2)


def write_download(folder, people):
    """`people` has `number` (from 1), `age`, `sex`, `mmse`, `cdr` and `image` (a file or None).

    Each gets a baseline with that T1 and a repeat, and a later visit that they missed.
    """
    folder, tables = Path(folder), defaultdict(list)
    for person in people.itertuples():
        number = int(person.number)
        baseline = {"RID": number, "SITEID": 1 + number % 2, "VISCODE": "bl"}
        visit = {**baseline, "EXAMDATE": f"{SEEN:%m/%d/%Y}"}
        missed = {**baseline, "VISCODE": "m18", "EXAMDATE": -4}
        sex, born = {"M": 1, "F": 2}[person.sex], SCANNED.year - round(person.age)

        tables["mmse"] += [{**visit, "MMSCORE": coded(person.mmse)}, {**missed, "MMSCORE": -4}]
        tables["cdr"] += [{**visit, "CDGLOBAL": coded(person.cdr)}, {**missed, "CDGLOBAL": -4}]
        tables["pdxconv"].append({**baseline, "DXCURREN": stage(person.cdr)})
        tables["ptdemog"].append({**baseline, "PTGENDER": sex, "PTDOB": f"/{born}"})
        tables["apoeres"].append({**baseline, "APGEN1": 3 + number % 2, "APGEN2": 3})
        tables["mri3meta" if number % 3 else "mrimeta"].append(
            {**baseline, "EXAMDATE": f"{SCANNED:%m/%d/%Y}", "MMCONDCT": 1, "MMSMPRAGE": 1}
        )
        root, image = folder / "AIBL", 3_000_000 + 10 * number
        write_image(root, number, "MPRAGE ADNI confirmed", SCANNED, image, source=person.image)
        write_image(root, number, "MPRAGE ADNI confirmed REPEAT", SCANNED, image + 1, dicom=True)
    for name, rows in tables.items():
        write_csv(folder / "Data_extract_3.3.0" / f"aibl_{name}_01-Jun-2018.csv", rows)
    return folder
