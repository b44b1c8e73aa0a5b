import numpy as np
import pytest

import geospiza as gs


class Hermit:
    """Offers its own number and the next, for ever."""

    def __init__(self, number, generations=99):
        self.number, self.generations, self.arrivals = number, generations, []

    def start(self, setup):
        return self

    def ask(self):
        self.generations -= 1
        return [np.array([[self.number], [self.number + 1]])[: 2 * (self.generations >= 0)]]

    def tell(self, costs, violations, spent):
        assert costs.tolist() == [self.number, self.number + 1]
        self.spent = spent


class Host(Hermit):
    def adopt(self, migrants):
        assert migrants.genomes[0].ravel().tolist() == migrants.costs.tolist()
        self.arrivals.append(migrants.costs.tolist())


def run(algorithms, generations, **settings):
    islands = gs.Islands(algorithms=algorithms, **settings)
    return gs.minimize(float, gs.Integer(0, 99), algorithm=islands, max_generations=generations)


@pytest.mark.parametrize(
    ("topology", "arrivals"),
    [
        ("ring", [[[30], [20]], [[10], [10]], [[20], [10]]]),
        ("full", [[[20], [10]], [[10], [10]], [[10], [10]]]),
    ],
)
def test_the_best_travel_by_the_topology(topology, arrivals):
    hosts = [Host(10), Host(20), Host(30)]
    run(hosts, 7, topology=topology, interval=3, migrants=1)
    assert [host.arrivals for host in hosts] == arrivals
    assert hosts[0].spent == pytest.approx(1)


def test_an_island_may_take_no_migrants_or_run_out():
    host = Host(20, generations=4)
    result = run([Hermit(10, generations=2), host], 9, interval=1, migrants=1)
    assert (result.nfev, host.arrivals) == (12, [[10]] * 4)
    assert "nothing new" in result.message


def test_a_start_spreads_only_by_migration():
    def second_island_has_it(migrants):
        islands = gs.Islands(
            algorithms=gs.GA(population=10), count=2, interval=1, migrants=migrants
        )
        search = gs.Search(gs.Binary(200), algorithm=islands, x0=np.zeros(200, bool), seed=1)
        for _ in range(8):
            search.tell(values := [x.sum() for x in search.ask()])
        return min(values[10:]) < 20

    assert [second_island_has_it(migrants) for migrants in (0, 2)] == [False, True]


@pytest.mark.parametrize(
    "setting",
    [
        {"algorithms": []},
        {"algorithms": gs.GA},
        {"count": 0},
        {"topology": "rnig"},
        {"interval": 0},
    ],
)
def test_a_wrong_setting_is_named(setting):
    with pytest.raises((TypeError, ValueError), match=next(iter(setting))):
        gs.Islands(**setting)
