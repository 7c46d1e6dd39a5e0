"""An ADNI download of invented people."""

from collections import defaultdict
from datetime import date, timedelta
from pathlib import Path

from invented.ida import coded, stage, write_csv, write_image

SCALED = "MPR; GradWarp; B1 Correction; N3; Scaled"
# Each phase with a screening date, its code for that visit, its T1 and its field strength.
PHASES = (
    ("ADNI1", date(2006, 3, 15), "sc", SCALED, 1.5),
    ("ADNI2", date(2012, 3, 15), "v01", "MT1; GradWarp; N3m", 3.0),
    ("ADNI3", date(2018, 3, 15), "sc", "Accelerated Sagittal MPRAGE", 3.0),
)


def ptid(number):
    return f"{900 + number % 4}_S_{number:04}"


def write_download(folder, people):
    """`people` has `number` (from 1), `age`, `sex`, `mmse`, `cdr` and `image` (a file or None).

    Each gets one visit with that T1, an original that is only listed, and a localizer.
    """
    folder, tables = Path(folder), defaultdict(list)
    for person in people.itertuples():
        number = int(person.number)
        phase, seen, code, t1, tesla = PHASES[number % len(PHASES)]
        subject, scanned, image = ptid(number), seen + timedelta(14), 1_000_000 + 10 * number
        who = {"PHASE": phase, "PTID": subject, "RID": number, "VISCODE": code, "VISCODE2": "sc"}
        visit = {**who, "VISDATE": seen}
        born = scanned - timedelta(round(person.age * 365.25))
        sex = {"M": 1, "F": 2}[person.sex]
        cause = {"DXAD" if phase == "ADNI1" else "DXDDUE": 1 if person.cdr >= 1 else -4}

        tables["MMSE"].append({**visit, "MMDATE": 1, "MMSCORE": coded(person.mmse)})
        tables["CDR"].append(
            {**visit, "CDGLOBAL": coded(person.cdr), "CDRSB": coded(person.cdr * 5)}
        )
        tables["FAQ"].append({**visit, "FAQTOTAL": coded(person.cdr * 10)})
        tables["DXSUM"].append({**who, "EXAMDATE": seen, "DIAGNOSIS": stage(person.cdr), **cause})
        tables["PTDEMOG"].append(
            {**visit, "PTGENDER": sex, "PTDOB": f"{born:%m/%Y}", "PTEDUCAT": 16}
        )
        tables["APOERES"].append({**who, "GENOTYPE": ("3/3", "3/4")[number % 2]})
        for offset, description in enumerate([t1, "MPRAGE Repeat", "3-plane localizer"]):
            tables["MPRAGEMETA"].append(
                {
                    "Orig/Proc": "Processed" if ";" in description else "Original",
                    "SubjectID": subject,
                    "Visit": "ADNI Screening",
                    "MagStrength": tesla,
                    "Sequence": description,
                    "ScanDate": scanned,
                    "SeriesID": image + offset,
                    "ImageUID": image + offset,
                }
            )
        root, old_layout = folder / "ADNI", image if phase == "ADNI1" else None
        write_image(root, subject, t1, scanned, image, series=old_layout, source=person.image)
        write_image(root, subject, "3-plane localizer", scanned, image + 2, dicom=True)
    for name, rows in tables.items():
        write_csv(folder / "tables" / f"{name}_05Mar2025.csv", rows)
    return folder
