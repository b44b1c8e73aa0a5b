import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from geospiza import operators as op
from geospiza.core.calls import make
from geospiza.core.pool import Pool

SCORES = st.tuples(st.sampled_from([0.0, 0.0, 1.0, np.inf]), st.integers(0, 9).map(float))


def pool(scores):
    violations, costs = np.array(scores).T.copy()
    return Pool([np.array(scores)], costs, violations)


@pytest.mark.parametrize(
    ("replacement", "brood", "slow"),
    [
        (op.Generational(), 7, lambda parents, children: children),
        (op.Elitism(0), 7, lambda parents, children: children),
        (op.Elitism(3), 7, lambda parents, children: parents[:3] + children[:4]),
        (op.BestOfAll(), 7, lambda parents, children: sorted(parents + children)[:7]),
        (op.BestOfChildren(), 14, lambda parents, children: children[:7]),
        (op.SteadyState(2), 2, lambda parents, children: parents[:5] + children),
    ],
)
@given(scores=st.lists(SCORES, min_size=21, max_size=21))
def test_against_a_slow_version(replacement, brood, slow, scores):
    parents, children = scores[:7], scores[7 : 7 + brood]
    pools = pool(parents), pool(children)
    make(replacement.replace(*pools, None))
    survivors = pools[replacement.children_live_on]
    kept = list(zip(survivors.violations, survivors.costs, strict=True))
    assert sorted(kept) == sorted(slow(sorted(parents), sorted(children)))
    assert list(map(tuple, survivors.genomes[0])) == kept
