"""One row for each session, from its image and from every table that knows it."""

import pandas as pd

from keras_ad.cohorts.columns import VOLUMES
from keras_ad.cohorts.identity import natural_order
from keras_ad.cohorts.sources.bids.keys import with_keys
from keras_ad.cohorts.sources.bids.layout import NO_SESSION
from keras_ad.cohorts.sources.bids.tsv import Tsvs
from keras_ad.cohorts.tables.faults import FAULTS, combined, faults_of

CONSTANT = ["sex", "apoe", "education", "date_of_birth", "age_bl"]
CHANGING = ["mmse", "cdr", "cdr_sb", "faq", "diagnosis", "other_dementia", *VOLUMES]


def visits_of(images: pd.DataFrame, tsvs: Tsvs) -> pd.DataFrame:
    """A session or a person without an image has a row too."""
    visits = _in_their_only_session(images.join(tsvs.acquired), pd.concat(tsvs.sessions))
    for sessions in tsvs.sessions:
        visits = _joined(visits, sessions, "visit_key")
    people = tsvs.people[["dataset", "subject", "session", "person_key", "visit_key"]]
    return pd.concat([visits, people[~people["person_key"].isin(visits["person_key"])]])


def with_people(visits: pd.DataFrame, people: pd.DataFrame) -> pd.DataFrame:
    """The participant's values, where the session has none. Their age is the age at baseline."""
    ages = people.reindex(columns=["age_bl", "age"])
    people = people.drop(columns=["age", "day"], errors="ignore")
    people = people.assign(age_bl=ages["age_bl"].fillna(ages["age"]))
    # A score that the sessions follow over time is, in participants.tsv, that of the first.
    followed = [
        name
        for name in visits.columns.intersection(people.columns).intersection(CHANGING)
        if visits[name].notna().any()
    ]
    joined = _joined(visits, people.drop(columns=followed), "person_key")
    if followed:
        first = joined["person_key"].where(_is_baseline(joined))
        for name in followed:
            joined[name] = joined[name].fillna(first.map(people.set_index("person_key")[name]))
    for name in joined.columns.intersection(CONSTANT):
        joined[name] = joined[name].fillna(joined.groupby("person_key")[name].transform("first"))
    return joined


def _is_baseline(visits: pd.DataFrame) -> pd.Series:
    by_name = visits["person_key"].loc[natural_order(visits["session"]).sort_values().index]
    comes_first = ~by_name.duplicated().reindex(visits.index)
    is_timed = visits["elapsed"].notna().groupby(visits["person_key"]).transform("any")
    return (visits["elapsed"] == 0).where(is_timed, comes_first)


def _in_their_only_session(images: pd.DataFrame, sessions: pd.DataFrame) -> pd.DataFrame:
    """A table may name a session where the folders have none."""
    sessions = sessions.drop_duplicates("visit_key").drop_duplicates("person_key", keep=False)
    only = images["person_key"].map(sessions.set_index("person_key")["session"]).astype("str")
    unnamed = (images["session"] == NO_SESSION) & only.notna()
    return with_keys(images.assign(session=images["session"].mask(unnamed, only)))


def _joined(first: pd.DataFrame, second: pd.DataFrame, key: str) -> pd.DataFrame:
    """All rows of both. Where both have a value, `first` wins; the faults of both are kept."""
    matched = second.set_index(key).reindex(first[key]).set_axis(first.index)
    shared = first.columns.intersection(matched.columns).drop(FAULTS, errors="ignore")
    filled = {name: first[name].where(first[name].notna(), matched[name]) for name in shared}
    faults = combined(faults_of(first), faults_of(matched))
    both = pd.concat([first, matched.drop(columns=first.columns, errors="ignore")], axis=1)
    return pd.concat(
        [both.assign(**filled, **{FAULTS: faults}), second[~second[key].isin(first[key])]]
    )
