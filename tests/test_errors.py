from keras_ad.errors import InputError


def test_a_mistake_in_many_rows_does_not_hide_another():
    many = [f"t.csv, row {row}, column cdr: cannot be '30'." for row in range(2, 182)]
    first, second = str(InputError(*many, "t.csv, row 300, column age: no.")).splitlines()
    assert first.startswith(
        "t.csv, row 2, column cdr: cannot be '30'. The same in 180 rows: also 3,"
    )
    assert first.endswith("180, 181.")
    assert second == "t.csv, row 300, column age: no."


def test_the_advice_follows_even_a_list_that_is_cut_short():
    lines = str(InputError(*map(str, range(60)), advice="Mend it.")).splitlines()
    assert lines[-3:] == ["49", "... and 10 more problems.", "Mend it."]
