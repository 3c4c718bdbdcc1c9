import numpy as np
import pytest

import fastrec as fr


def test_results_are_validation_scores_and_the_best_is_refitted(shop, fits):
    train, model = shop[0], fr.ItemCF(alpha=0.5)
    grid = {"similarity": ["cosine", "bipartite"], "damping": np.array([0.1, 0.9])}
    results, best = fr.tune(model, grid, train, metric="R@5", validation_size=0.3, cart_size=1)
    earlier, later = train.split(0.3)
    assert [size for _, size in fits] == [len(earlier)] * 4 + [len(train)]
    assert results["R@5"].is_monotonic_decreasing
    assert results["R@5"].nunique() > 1
    alike = [fr.ItemCF(row.similarity, False, 0.5, row.damping) for row in results.itertuples()]
    expected = fr.evaluate(alike, earlier, later, at=5, cart_size=1)
    assert list(results["R@5"]) == list(expected["R@5"])
    assert best.get_params() == alike[0].get_params()
    assert np.array_equal(best.score([[1, 2]]), alike[0].fit(train).score([[1, 2]]))
    assert repr(model) == "ItemCF(alpha=0.5)"


def test_nested_settings_leave_the_given_model_alone(shop):
    als = fr.ALS(factors=3, sweeps=2)
    grid = {"similarity.factors": [1, 6], "similarity.confidence": [5.0]}
    results, best = fr.tune(fr.ItemCF(als), grid, shop[0])
    assert results["HLU"].nunique() == 2
    chosen = fr.ALS(factors=results["similarity.factors"][0], confidence=5.0, sweeps=2)
    assert repr(best.similarity) == repr(chosen)
    assert als.factors == 3


def test_a_setting_may_be_a_tuple(shop):
    switches = [(1, 0, 0, 0), (1, 1, 0, 0)]
    tuned = fr.tune(fr.BSFM(factors=4, epochs=2), {"associations": switches}, shop[0])
    assert sorted(tuned.results["associations"]) == switches
    assert tuned.best.associations == tuned.results["associations"][0]


@pytest.mark.parametrize(
    ("grid", "options", "message"),
    [
        ({"alpha": [0.5, 7]}, {}, "alpha must be"),
        ({"alfa": [0.5]}, {}, "no setting 'alfa'"),
        ({"alpha": 0.5}, {}, r"write \[0.5\]"),
        ({"similarity": "cosine"}, {}, "list of values"),
        ({"alpha": []}, {}, "alpha is empty"),
        ({}, {}, "grid must map"),
        ({"similarity.factors": [4]}, {}, "'cosine', not a model"),
        ({"wlk.factors": [4]}, {}, "no setting 'wlk'"),
        ({"similarity": [fr.ALS()], "similarity.factors": [4, 0]}, {}, "factors must be"),
        ({"seed": range(200), "threads": range(1, 200)}, {}, "39,800 combinations"),
        ({"seed": range(10**12)}, {}, "combinations"),
        ({"alpha": [0.5]}, {"metric": "fit (s)"}, "there is no metric"),
        ({"alpha": [0.5]}, {"cart_size": [0, 1]}, "takes one cart_size"),
        ({"alpha": [0.5]}, {"validation_size": 1.5}, "validation_size must be"),
    ],
)
def test_bad_settings_are_refused_before_fitting(shop, fits, grid, options, message):
    with pytest.raises(ValueError, match=message):
        fr.tune(fr.ItemCF(), grid, shop[0], **options)
    assert not fits


def test_a_metric_with_no_baskets_is_refused(baskets_of):
    with pytest.raises(ValueError, match="4 or more"):
        fr.tune(fr.ItemCF(), {"alpha": [1]}, baskets_of([("ann", "ab")] * 9), metric="bHR(pop)")
