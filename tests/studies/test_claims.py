import pytest

import fastrec as fr
from fastrec.evaluation.measure import measure
from fastrec.studies.claims import Claim, judge

WIN, LOSS, TIE = ("own", "pop"), ("pop", "own"), ("twin", "pop")


@pytest.fixture(scope="module")
def measured():
    models = dict.fromkeys(["pop", "twin"], fr.Popularity())
    models |= dict.fromkeys(["own", "BasketRanker"], fr.PersonalFrequency())
    return measure(models, *fr.datasets.synthetic(lines=60_000).split())


@pytest.mark.parametrize(
    ("pairs", "verdict"),
    [
        ([WIN], "holds"),
        ([LOSS], "contradicted"),
        ([TIE], "not shown"),
        ([WIN, TIE], "holds in part"),
        ([WIN, LOSS], "mixed"),
    ],
)
def test_verdicts_follow_the_measurements(measured, pairs, verdict):
    _, (claim, lead) = judge(measured, [Claim("It wins", pairs)], ["HLU", "R@10"])
    assert claim.startswith(f"It wins: {verdict}.")
    assert lead.endswith("not shown. HLU +0.00 (p = 1.000), R@10 +0.00 (p = 1.000).")


def test_a_claim_about_one_metric(measured):
    _, (claim, _) = judge(measured, [Claim("It wins", [WIN], "R@10")], ["HLU", "R@10"])
    assert "R@10 +" in claim
    assert "HLU" not in claim
