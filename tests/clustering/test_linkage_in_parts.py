import numpy as np

from airflow_crowder.clustering import linkage_in_parts
from airflow_crowder.clustering.constraints import NO, YES, bind, roots, singletons
from airflow_crowder.clustering.linkage import agglomerate
from airflow_crowder.core.constraints import Constraints
from airflow_crowder.core.pairs import Pairs


def test_parts_give_the_same_as_the_whole_graph(monkeypatch):
    monkeypatch.setattr(linkage_in_parts, "_PAIRS_PER_PART", 100)
    rng, size = np.random.default_rng(0), 2000
    shuffled, one = rng.permutation(size), rng.integers(size, size=4000)
    pairs = Pairs.between(size, shuffled[one], shuffled[one // 10 * 10 + rng.integers(10, size=len(one))])
    pairs = Pairs.from_codes(size, np.unique(pairs.codes[pairs.left != pairs.right]))
    values = (rng.integers(-1, 3, shape, np.int32) * (rng.random(shape) < 0.5) for shape in (size, (size, 1)))
    constraints = Constraints(*((some - 1).clip(-1) for some in values))
    logit, quality = rng.normal(1, 3, (2, len(pairs))).round()  # so that there are ties
    evidence, identical = 2.0 * (rng.random(len(pairs)) < 0.05), rng.random(len(pairs)) < 0.05
    # Verdicts on pairs of the graph, and on others that join its components.
    answered = [pairs[:20], Pairs.between(size, np.arange(20), size - 1 - np.arange(20))]
    results = []
    for function in (agglomerate, linkage_in_parts.agglomerate_in_parts):
        groups = singletons(constraints, 40)
        for some in answered:
            bind(groups, some, np.tile([YES, NO], 10))
        bundles = function(groups, pairs, logit, evidence, quality, identical)
        results.append([*bundles, roots(groups.parent), groups.size, groups.sources, groups.identifiers])
    assert results[0][3].sum() > 500
    for whole, parted in zip(*results, strict=True):
        assert np.array_equal(whole, parted)
