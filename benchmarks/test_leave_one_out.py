"""Every leave-out metric of a fitted model, beside vectorised NumPy on the same matrices."""

import numpy as np
import pytest
from judges import agreeing
from scipy import sparse
from shapes import huynh_split

import fastrec as fr
from fastrec.evaluation.plan import HIT_RATES


def numpy_metrics(model, test):
    """It is given the ids' codes and the customers' shares for nothing."""
    learned = model._state.learned
    similarity, walk = np.array(learned.similarity), np.array(learned.personal_weights)
    history = model.catalogue.log_history().to_scipy()
    shares = sparse.diags(history.sum(1) ** np.float32(-0.7)) @ history
    share = model.catalogue.popularity / model.catalogue.popularity.sum()
    items = model.catalogue.items.codes(test.item_ids)[test.item_codes]
    customers = model.catalogue.customers.codes(test.customer_ids)[test.customer_codes]
    basket = np.repeat(np.arange(len(test)), test.sizes)

    def ranks(scores, targets):
        return 1 + (scores > scores[np.arange(len(targets)), targets][:, None]).sum(1)

    def carts(keep):
        entries = np.ones(keep.sum(), "f4"), (basket[keep], items[keep])
        return sparse.csr_array(entries, (len(test), len(share)))

    def without(keys, count, weights):
        """Each basket's `count` items with the lowest keys, and the scores of its others."""
        hidden = np.lexsort((keys, basket))[test.offsets[:-1, None] + np.arange(count)]
        cart = carts(~np.isin(np.arange(len(items)), hidden))
        scores = cart @ similarity * weights
        scores[cart.nonzero()] = -np.inf
        return items[hidden], scores

    def measure():
        weights, whole = shares[customers] @ walk, carts(items >= 0)
        sums, inside, rank = whole @ similarity, whole.toarray() > 0, np.empty(len(items))
        for start in range(0, len(items), 256):  # blocks that stay in cache
            b, hidden = basket[start : start + 256], items[start : start + 256]
            scores, known = (sums[b] - similarity[hidden]) * weights[b], inside[b]
            known[np.arange(len(b)), hidden] = False
            scores[known] = -np.inf
            rank[start : start + 256] = ranks(scores, hidden)
        weight, random = 1 - share[items], np.random.default_rng(0).permutation(len(items))
        hits = np.bincount(basket, weight * (rank == 1))
        offers = np.argpartition(without(random, 1, weights)[1], -10)[:, -10:]
        metrics = {
            "wHR(loo)": np.mean(hits / np.bincount(basket, weight)),
            "macroHR(loo)": np.mean(hits / test.sizes),
            "HLU": np.mean(2 ** ((1 - rank) / 4)),
            "R@10": np.mean(rank <= 10),
            "NDCG@10": np.mean((rank <= 10) / np.log2(1 + rank)),
            "coverage@10": np.count_nonzero(np.bincount(offers.ravel())) / len(share),
        }
        for name, keys in (("pop", -items), ("rnd", random)):
            hidden, scores = without(keys, 3, weights)
            best = np.min([ranks(scores, column) for column in hidden.T], axis=0)
            metrics[f"bHR({name})"] = np.mean(best <= 3)
        return {name: 100 * value for name, value in metrics.items()}

    return measure


def test_every_metric(race):
    train, test = huynh_split()
    model = fr.ItemCF("bipartite").fit(train)
    by_numpy = numpy_metrics(model, test)

    def ours():
        return fr.evaluate(model, train, test, fit=False, confidence=None).iloc[0]

    def check(ours, theirs):
        for name in (*HIT_RATES, "HLU", "R@10", "NDCG@10", "coverage@10"):
            assert ours[name] == pytest.approx(theirs[name], abs=0.05)

    entrants = {"fastrec": lambda: ours, "numpy": lambda: by_numpy}
    race("Leave-one-out metrics", "S", entrants, agreeing(check), blas=["numpy"], seconds=6)
