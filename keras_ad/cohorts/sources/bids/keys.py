"""What the rows of a dataset's folders and tables are matched by."""

import pandas as pd

from keras_ad.cohorts.identity import folded, person_key


def with_keys(rows: pd.DataFrame) -> pd.DataFrame:
    """Letter case does not count, and Clinica's old ses-M00 is its new ses-M000."""
    people, sessions = rows["subject"].drop_duplicates(), rows["session"].drop_duplicates()
    spelled = person_key(people).set_axis(people)
    unpadded = folded(sessions).str.replace(r"(?<!\d)0+(?=\d)", "", regex=True).set_axis(sessions)
    person = rows["dataset"] + "/" + rows["subject"].map(spelled).astype("str")
    visit = person + "/" + rows["session"].map(unpadded).astype("str")
    return rows.assign(person_key=person, visit_key=visit)
