import warnings

import pytest

import fastrec as fr

ALL = fr.datasets.synthetic(customers=150, items=60, lines=6000, guests=0.2, seed=3)
TRAIN, TEST = ALL.split(0.2)


def evaluated(model, train=TRAIN, test=TEST):
    """The number of warnings."""
    with warnings.catch_warnings(record=True) as heard:
        warnings.simplefilter("always")
        fr.evaluate(model, train, test, fit=False, cart_size=0, confidence=None)
    return len(heard)


@pytest.mark.parametrize(
    ("fitted_on", "train"), [(ALL, TRAIN), (TEST, TRAIN), (ALL, ALL), (TEST, TEST)]
)
def test_a_model_fitted_on_the_test_baskets_is_refused(fitted_on, train, tmp_path):
    fr.ItemCF().fit(fitted_on).save(tmp_path / "model")
    with pytest.raises(ValueError, match="has seen the test baskets"):
        evaluated(fr.load(tmp_path / "model"), train)


def test_a_shop_of_guests_is_told_by_its_items():
    guests = ALL.take(ALL.customer_codes < 0)
    with pytest.raises(ValueError, match="has seen the test baskets"):
        evaluated(fr.Popularity().fit(guests), *guests.split())


@pytest.mark.parametrize("history", [ALL, TEST])
def test_histories_that_hold_the_test_baskets_are_refused(history):
    model = fr.PersonalFrequency().fit(TRAIN).with_history(history, replace=True)
    with pytest.raises(ValueError, match="has seen the test baskets"):
        evaluated(model)


def test_a_model_that_has_not_seen_them_is_never_refused():
    assert evaluated(fr.Popularity().fit(TRAIN)) == 0
    assert evaluated(fr.Popularity().fit(TRAIN.split(0.5)[0])) == 0
    # It has more lines of every item than training and test together, all of them earlier ones.
    evaluated(fr.Popularity().fit(TRAIN), TRAIN.take(slice(-20, None)), TEST.take(slice(5)))
    evaluated(fr.Popularity().fit(fr.datasets.synthetic(150, 60, 60_000, seed=4)))


@pytest.mark.parametrize("fitted_on", [slice(0, 30), slice(30, 60), slice(0, 60)])
def test_weeks_that_repeat_exactly_are_not_taken_for_each_other(baskets_of, fitted_on):
    weeks = baskets_of([(who, [who % 7, 7 + who % 3]) for who in range(30)] * 3)
    model = fr.Popularity().fit(weeks.take(fitted_on))
    evaluated(model, weeks.take(slice(30, 60)), weeks.take(slice(60, 90)))


def test_a_doubtful_case_gets_a_warning():
    assert evaluated(fr.Popularity().fit(ALL), test=TEST.take(slice(50))) == 1
