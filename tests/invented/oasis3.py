"""An invented OASIS-3 download, laid out as the oasis-scripts leave it."""

import shutil
from pathlib import Path

import pandas as pd

LAYOUTS = {
    "scripts": "{person}_MR_{day}/anat2/{name}",
    "xnat": "{person}_MR_{day}/anat2/NIFTI/{name}",
    "bids": "sub-{person}/ses-{day}/anat/{name}",
}
FORMS = {
    "demographics": "demo-demographics",
    "UDSb4_cdr": "UDSb4-Form_B4__Global_Staging__CDR__Standard_and_Supplemental",
    "UDSb7_faq_fas": "UDSb7-Form_B7__Functional_Assessment__FAQ_and_FAS",
    "UDSd1_diagnoses": "UDSd1-Form_D1__Clinician_Diagnosis___Cognitive_Status_and_Dementia",
    "Freesurfer_output": "FS-FreeSurfer",
    "MR_json": "MRI-json-MRI_json_information",
}
FAQ_ITEMS = ("BILLS", "TAXES", "SHOPPING", "GAMES", "STOVE")
FAQ_ITEMS += ("MEALPREP", "EVENTS", "PAYATTN", "REMDATES", "TRAVEL")
SCAN_DAY, VISIT_DAY = 1461, 1400  # The scan is four years after entry.


def person_id(number):
    return f"OAS3{number:04}"


def write_download(folder, people):
    """One scan for each of `people`, with `number, age, sex, mmse, cdr, image` as at that scan.

    Everyone was cognitively normal at entry. `image` is a NIfTI file to copy, or None.
    """
    tables = {name: [] for name in FORMS}
    for row in people.itertuples():
        person = person_id(row.number)
        write_scan(folder, person, SCAN_DAY, image=None if pd.isna(row.image) else row.image)
        tables["demographics"].append(demographics(person, row.age - 4, row.sex))
        for day, mmse, cdr in ((0, 29, 0), (VISIT_DAY, row.mmse, row.cdr)):
            tables["UDSb4_cdr"].append(rating(person, day, mmse, cdr))
            tables["UDSb7_faq_fas"].append(faq(person, day, [int(cdr)] * 10))
            flags = {0: ["NORMCOG"], 0.5: ["MCIAMEM"]}.get(cdr, ["DEMENTED", "PROBAD"])
            tables["UDSd1_diagnoses"].append(diagnosis(person, day, *flags))
        hippocampus = 3900 - 500 * row.cdr + row.number % 7 * 40
        tables["Freesurfer_output"].append(freesurfer(person, SCAN_DAY, hippocampus))
        tables["MR_json"].append(scanner(person, SCAN_DAY))
    for name, rows in tables.items():
        write_table(folder, name, rows)
    return Path(folder)


def write_scan(folder, person, day, *, entities="", layout="scripts", image=None):
    session = f"d{day:04}"
    name = f"sub-{person}_ses-{session}{entities}_T1w.nii.gz"
    if image and str(image).endswith(".nii"):
        name = name.removesuffix(".gz")
    path = Path(folder, LAYOUTS[layout].format(person=person, day=session, name=name))
    path.parent.mkdir(parents=True, exist_ok=True)
    if image:
        shutil.copyfile(image, path)
    else:
        path.touch()
    return path


def write_table(folder, name, rows):
    files = Path(folder, "OASIS3_data_files", "scans", FORMS[name], "resources", "csv", "files")
    files.mkdir(parents=True, exist_ok=True)
    path = files / f"OASIS3_{name}.csv"
    pd.DataFrame(rows).to_csv(path, index=False, float_format="%.10g")
    return path


def demographics(person, age_at_entry=68, sex="F", apoe=34):
    return {
        "OASISID": person,
        "AgeatEntry": age_at_entry,
        "GENDER": {"M": 1, "F": 2}[sex],
        "EDUC": 16,
        "APOE": apoe,
    }


def rating(person, day, mmse=29, cdr=0, dx1=None):
    usual = {0: "Cognitively normal", 0.5: "Uncertain dementia"}.get(cdr, "AD Dementia")
    scores = {"MMSE": mmse, "CDRSUM": min(5 * cdr, 18), "CDRTOT": cdr}
    return _visit(person, "UDSb4", day) | scores | {"dx1": dx1 or usual}


def faq(person, day, items):
    return _visit(person, "UDSb7", day) | dict(zip(FAQ_ITEMS, items, strict=True))


def diagnosis(person, day, *flags):
    names = ("NORMCOG", "DEMENTED", "MCIAMEM", "MCIAPLUS", "MCINON1", "MCINON2")
    unset = dict.fromkeys(names, 0) | dict.fromkeys(("PROBAD", "POSSAD", "ALZDIS"))
    return _visit(person, "UDSd1", day) | unset | dict.fromkeys(flags, 1)


def freesurfer(person, day, hippocampus=3900, status="Passed"):
    return {
        "Subject": person,
        "MR_session": f"{person}_MR_d{day:04}",
        "FS_FSDATA ID": f"{person}_Freesurfer53_d{day:04}",
        "FS QC Status": status,
        "IntraCranialVol": 1_500_000,
        "TotalGrayVol": 560_000 + 10 * hippocampus,
        "CorticalWhiteMatterVol": 450_000,
        "CSF_volume": 1400,
        "Left-Hippocampus_volume": hippocampus,
        "Right-Hippocampus_volume": hippocampus + 100,
        "Left-Amygdala_volume": 1400,
        "Right-Amygdala_volume": 1500,
        "Left-Lateral-Ventricle_volume": 16_000,
        "Right-Lateral-Ventricle_volume": 15_000,
        "Left-Inf-Lat-Vent_volume": 700,
        "Right-Inf-Lat-Vent_volume": 600,
        "lh_entorhinal_volume": 1800,
        "rh_entorhinal_volume": 1700,
    }


def scanner(person, day, tesla=3, category="T1w"):
    return {
        "subject_id": person,
        "label": f"{person}_MR_d{day:04}",
        "scan category": category,
        "MagneticFieldStrength": tesla,
        "Manufacturer": "Siemens",
    }


def _visit(person, form, day):
    return {
        "OASISID": person,
        "OASIS_session_label": f"{person}_{form}_d{day:04}",
        "days_to_visit": day,
    }
