import random
from datetime import date, datetime, timedelta

import pandas as pd
import pytest

from keras_ad.cohorts.tables.dates import Date
from keras_ad.cohorts.tables.faults import FAULTS
from keras_ad.cohorts.tables.table import Table

ZERO = date(1970, 1, 1)
SPELLINGS = (
    *("%Y-%m-%d", "%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M:%S.0+01:00", "%Y/%m/%d", "%Y%m%d"),
    *("%m/%d/%Y", "%m/%d/%y", "%m/%d/%Y %I:%M %p", "%d/%m/%Y", "%d.%m.%Y", "%d.%m.%y", "%d-%m-%Y"),
    *("%d-%b-%y", "%d%b%Y", "%d%b%Y:%H:%M:%S", "%B %d, %Y", "%A, %B %d, %Y", "%d %B %Y"),
    *("%Y-%b-%d", "%b. %dth, %Y", "%Y-%m-%d_%H_%M_%S.0"),
)


def parsed(*cells, **options):
    days = Date(**options).parse(pd.Series(cells, dtype="str"))
    return [None if pd.isna(day) else str(ZERO + timedelta(day)) for day in days]


def fault(*cells):
    table = Table(pd.DataFrame({"d": cells}, dtype="str").rename("row {}".format), {"d": "D"})
    return table.checked({"d": Date()})[FAULTS].iloc[0]


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_spelling_comes_back(spelling):
    generator = random.Random(spelling)
    times = [datetime(1940, 1, 1) + timedelta(generator.uniform(0, 31_000)) for _ in range(200)]
    cells = [time.strftime(spelling) for time in times]
    assert parsed(*cells, None) == [*(str(time.date()) for time in times), None]


def test_short_columns_agree_with_trying_both_orders():
    def read_as(cells, spelling):
        return list(pd.to_datetime(cells, format=spelling, errors="coerce").strftime("%Y-%m-%d"))

    generator = random.Random(0)
    for _ in range(150):
        days = [date(2006, generator.randint(1, 12), generator.randint(1, 15)) for _ in range(3)]
        spelling = generator.choice(["%d/%m/%Y", "%m/%d/%Y"])
        cells = [day.strftime(spelling) for day in days]
        readings = [read_as(cells, way) for way in ("%d/%m/%Y", "%m/%d/%Y")]
        whole = [reading for reading in readings if not pd.isna(reading).any()]
        agreed = [same[0] if len(set(same)) == 1 else None for same in zip(*whole, strict=True)]
        assert parsed(*cells) == agreed


def test_the_documented_order_holds_only_for_the_documented_spelling():
    assert parsed("3/4/2008", "03.04.2008", "3/4/08", month_first=True) == [
        "2008-03-04",
        None,
        None,
    ]
    assert parsed("3/4/2008", "15/4/2008", month_first=True) == ["2008-04-03", "2008-04-15"]


def test_a_column_with_both_orders_settles_nothing():
    cells = ("3/4/2008", "15/4/2008", "4/15/2008")
    assert parsed(*cells, month_first=True) == [None, "2008-04-15", "2008-04-15"]
    assert "read in two ways" in fault(*cells)


def test_two_digits_between_hyphens_may_start_with_the_year():
    assert parsed("06-03-15", "08-11-23") == [None, None]
    assert parsed("06-03-15", "98-11-23") == ["2006-03-15", "1998-11-23"]


def test_serial_numbers_are_a_spreadsheets_and_not_statas():
    assert parsed("38791", "38791.75", "16875") == ["2006-03-15", "2006-03-15", None]


@pytest.mark.parametrize(
    "cell",
    ["2006-02-30", "31/31/2006", "9999-12-31", "0000-00-00", "2006", "03/2006", "15-Mxr-06", "-4"],
)
def test_impossible_dates_are_faults(cell):
    assert f"row 0, column D: cannot be '{cell}'" in fault(cell)


def test_dates_that_a_spreadsheet_swapped_are_noticed():
    made = [f"2008-{month:02}-03" for month in range(1, 13)]
    assert "swapped day and month" in fault(*made, "03/15/2008")
    assert None not in parsed(*made, "2008-01-20", "03/15/2008")
