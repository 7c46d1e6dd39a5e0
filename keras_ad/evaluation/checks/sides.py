"""Whether a model was tested on someone whom it had seen, under their own ID or another."""

from collections.abc import Sequence

import pandas as pd

from keras_ad.evaluation.checks.evidence import Evidence
from keras_ad.evaluation.checks.findings import Answer, CannotCheck, Verdict, some_of

BOTH_SIDES = "People on both sides"
PAIRS = "Pairs of people"
MOST_PAIRS_LISTED = 200


def on_both_sides(splits: pd.DataFrame | None, predictions: pd.DataFrame) -> list[str]:
    return [] if splits is None else _in_two(_roles(splits, predictions), "test", "learned")


def same_person(evidence: Evidence) -> Answer:
    if (splits := evidence.splits) is None:
        raise CannotCheck("No splits were given, so it is not known who was trained on.")
    roles = _roles(splits, evidence.predictions)
    if leaked := _in_two(roles, "test", "learned"):
        cause = "The split is by slice. " * ("slice" in splits)
        sentence = (
            f"{cause}{len(leaked)} of {evidence.predictions['subject'].nunique()} tested people "
            f"also trained or validated the model that tested them: {some_of(leaked)}. "
            "Recognising them is enough to score. Split by person, and train again."
        )
        return Answer("fail", sentence, BOTH_SIDES, len(leaked), leaked)
    if shared := _in_two(roles, "train", "validation"):
        sentence = (
            f"No tested person was seen before, but {len(shared)} both train and validate one "
            f"model, so its validation scores are too good: {some_of(shared)}."
        )
        return Answer("warn", sentence, BOTH_SIDES, 0, shared)
    sentence = "By their IDs, in any spelling, nobody was tested by a model that had seen them."
    if "slice" in splits:
        sentence += " The split is by slice, but nobody has slices in two folds."
    return Answer("pass", sentence, BOTH_SIDES, 0)


def duplicate_images(evidence: Evidence, images: Sequence[str], alike: pd.DataFrame) -> Answer:
    """`alike` has `subject_a`, `subject_b` and `likeness` for those that show the same head."""
    if not len(images):
        raise CannotCheck("The manifest has no images.")
    if alike.empty:
        compared = min(alike.attrs.get("compared", len(images)), len(images))
        unread = f"{len(images) - compared} of {len(images)} images are not there or unreadable."
        if compared < min(2, len(images)):
            raise CannotCheck(unread)
        sentence = f"Among {compared} images, no head appears under two IDs."
        if compared < len(images):
            return Answer("warn", f"{sentence} But {unread}", PAIRS, 0)
        return Answer("pass", sentence, PAIRS, 0)
    names = alike[["subject_a", "subject_b"]]
    pairs = alike.assign(subject_a=names.min(axis=1), subject_b=names.max(axis=1))
    pairs = pairs.groupby(["subject_a", "subject_b"], as_index=False)["likeness"].max()
    pairs["apart"] = _lie_apart(pairs, evidence)
    pairs = pairs.sort_values("apart", ascending=False, kind="stable")
    details = [
        {"One": one, "Other": other, "Likeness": f"{likeness:.3f}"}
        | ({} if evidence.splits is None else {"On both sides": "yes" if apart else "no"})
        for one, other, likeness, apart in pairs.head(MOST_PAIRS_LISTED).to_numpy()
    ]
    leaks = pairs["apart"].any()
    named = pairs[pairs["apart"]] if leaks else pairs
    if leaks:
        outcome = "One trained the model that tested the other. Give them one ID, and train again."
    elif evidence.splits is None:
        outcome = "Without splits, it is not known whether they were kept on one side."
    else:
        outcome = "They were kept on one side of every split, but each head counts twice."
    sentence = f"The same head is in {some_of(named['subject_a'] + ' and ' + named['subject_b'])}."
    subjects = [*pairs["subject_a"], *pairs["subject_b"]]
    verdict: Verdict = "fail" if leaks else "warn"
    return Answer(verdict, f"{sentence} {outcome}", PAIRS, len(pairs), subjects, details=details)


def _roles(splits: pd.DataFrame, predictions: pd.DataFrame) -> pd.DataFrame:
    """Whether each subject has each role in each fold. Whoever a fold predicted, it tested."""
    tested = predictions[["subject", "fold"]].assign(role="test")
    listed = pd.concat([splits[["subject", "fold", "role"]], tested], ignore_index=True)
    roles = {role: listed["role"] == role for role in ("train", "validation", "test")}
    flags = pd.DataFrame(roles | {"learned": ~roles["test"]})
    return flags.groupby([listed["subject"], listed["fold"]]).any().reset_index()


def _in_two(roles: pd.DataFrame, one: str, other: str) -> list[str]:
    return sorted(set(roles.loc[roles[one] & roles[other], "subject"]))


def _lie_apart(pairs: pd.DataFrame, evidence: Evidence) -> list[bool]:
    if evidence.splits is None:
        return [False] * len(pairs)
    roles = _roles(evidence.splits, evidence.predictions)
    tests, learns = (
        roles[roles[role]].groupby("subject")["fold"].agg(set).to_dict()
        for role in ("test", "learned")
    )
    return [
        any(tests.get(a, set()) & learns.get(b, set()) for a, b in (pair, pair[::-1]))
        for pair in pairs[["subject_a", "subject_b"]].to_numpy()
    ]
