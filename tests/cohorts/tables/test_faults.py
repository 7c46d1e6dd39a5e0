import random

import pandas as pd

from keras_ad.cohorts.tables.faults import FAULTS, combined, fault_list, faults_of


def test_combined_columns_list_each_message_once_under_its_first_scan():
    generator = random.Random(0)
    messages = [None] * 60 + [f"fault {number}" for number in range(30)]
    first, second = (generator.choices(messages, k=50) for _ in range(2))
    rows = pd.DataFrame({"subject": "a", "scan": range(50)}).set_axis(["one place"] * 50)
    rows[FAULTS] = combined(pd.Series(first, rows.index), pd.Series(second))

    expected = {}
    for scan, both in enumerate(zip(first, second, strict=True)):
        for message in filter(None, both):
            expected.setdefault(message, scan)
    listed = fault_list(rows)
    assert list(zip(listed["problem"], listed["scan"], strict=True)) == list(expected.items())


def test_rows_without_the_column_have_no_faults():
    rows = pd.DataFrame({"subject": ["a"], "scan": ["a"]})
    assert faults_of(rows).isna().all()
    assert fault_list(rows).empty
