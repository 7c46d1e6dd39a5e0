from keras_ad.errors import JobsFailed


def test_earlier_problems_cost_an_error_neither_its_advice_nor_its_kind():
    error = JobsFailed("Too few.", advice="Mend it.").after("a failed.", "b failed.")
    assert str(error).splitlines() == ["a failed.", "b failed.", "Too few.", "Mend it."]
    assert type(error) is JobsFailed
