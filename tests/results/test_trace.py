"""The textbook's two worked runs."""

import numpy as np
import pytest

import geospiza as gs
from geospiza import operators as op

SPACE = gs.Encoded(gs.Integer(0, [15, 31]), bits=[4, 5])
FIRST = [[4, 29], [8, 14], [10, 19], [7, 12]]


def run(f=lambda x: x[0] ** 2 - x[1], space=SPACE, initial=FIRST, generations=2, seed=1):
    ga = gs.GA(
        population=4,
        scaling=op.Windowing(),
        selection=op.Roulette(),
        crossover=op.OnePoint(),
        crossover_rate=0.75,
        mutation=op.BitFlip(0.25),
        replacement=op.Generational(),
        trace=True,
    )
    return gs.maximize(
        f, space, algorithm=ga, initial=initial, max_generations=generations, seed=seed
    )


def test_x_squared():
    result = run(lambda x: x * x, gs.Encoded(gs.Integer(0, 31), 5), [28, 25, 27, 20], 100)
    first = result.trace[0]
    assert first.population()["genome"] == ["11100", "11001", "11011", "10100"]
    assert first.objective.tolist() == [784, 625, 729, 400]
    assert (first.mean_objective, result.fun) == (634.5, 961)


def test_goldbergs_x_squared_by_plain_proportional_selection():
    ga = gs.GA(population=4, scaling=op.Proportional(), selection=op.Roulette(), trace=True)
    options = {"algorithm": ga, "initial": [13, 24, 8, 19], "max_generations": 1}
    space = gs.Encoded(gs.Integer(0, 31), 5)
    table = gs.maximize(lambda x: x * x, space, **options).trace[0].population()
    assert table["genome"] == ["01101", "11000", "01000", "10011"]
    assert table["fitness"].tolist() == [169, 576, 64, 361]
    # The book rounds 0.0547 up, so that its column sums to 1.
    assert table["chance"] == pytest.approx([0.14, 0.49, 0.06, 0.31], abs=0.006)
    capped = gs.maximize(lambda x: x * x, space, constraints=lambda x: x - 20, **options)
    assert capped.trace[0].population()["fitness"].tolist() == [169, 0, 64, 361]
    with pytest.raises(ValueError, match="needs maximize"):
        gs.minimize(lambda x: x * x, space, **options)


def test_bits_print_as_digits_and_the_last_generation_is_listed():
    result = run(np.sum, gs.Binary(5), [[0, 1, 1, 0, 1]], generations=3)
    assert "01101  01101" in str(result.trace[0])
    assert len(result.trace) == 3
    assert result.trace[-1].population()["genome"] == result.trace[-2].children()["mutated"]
    assert "parent" not in str(result.trace[-1])
    assert result.trace[-1].to_frames()[1].empty


def test_diversity_on_reals_falls_as_the_population_converges():
    options = {"algorithm": gs.GA(population=30, trace=True), "max_generations": 40, "seed": 1}
    trace = gs.minimize(lambda x: x @ x, gs.Real(-5, 5, size=4), **options).trace
    assert trace[0].diversity() == pytest.approx(1 / 3, abs=0.05)
    assert trace[-1].diversity() < 0.03


def test_the_worked_table():
    result = run(generations=100)
    table = result.trace[0].population()
    assert table["genome"] == ["010011101", "100001110", "101010011", "011101100"]
    assert table["objective"].tolist() == [-13, 50, 81, 37]
    assert table["fitness"].tolist() == [1, 64, 95, 51]
    assert table["chance"] == pytest.approx([0.0047, 0.3033, 0.4502, 0.2417], abs=5e-5)
    assert (result.trace[0].mean_objective, result.fun) == (38.75, 225)
    assert "101010011  [10 19]" in str(result.trace[0])


def test_the_worked_children():
    second = run(initial=[[8, 19], [10, 13], [14, 16], [7, 15]]).trace[0]
    assert second.population()["genome"] == ["100010011", "101001101", "111010000", "011101111"]
    assert (second.objective.tolist(), second.mean_objective) == ([45, 87, 180, 34], 86.5)


def test_each_row_tells_how_its_child_was_made():
    trace = run(generations=30).trace
    for generation, following in zip(trace, trace[1:], strict=False):  # noqa: RUF007
        genomes, children = generation.population()["genome"], generation.to_frames()[1]
        for row in children.itertuples():
            (cut,) = row.cuts or [9]
            assert row.crossed == genomes[row.parent][:cut] + genomes[row.mate][cut:]
        assert children.mutated.tolist() == following.population()["genome"]
        assert np.array_equal(
            generation.population()["copies"], np.bincount(children.parent, None, 4)
        )


def test_alleles_diversity_and_a_schema():
    first = run().trace[0]
    assert first.allele_frequencies()[:2] == [{0: 0.5, 1: 0.5}] * 2
    assert first.diversity() == pytest.approx((6 * 0.5 + 3 * 0.375) / 9)
    bound = 2 * 79.5 / 52.75 * (1 - 0.75 * 3 / 8) * 0.75**2
    assert first.schema("1**0*****") == pytest.approx((2, 3, 2, 79.5, bound))


def test_the_schema_bound_holds_on_average():
    traces = [run(generations=3, seed=seed).trace for seed in range(100)]
    matches = [trace[1].schema("1**0*****").matches for trace in traces]
    assert np.mean(matches) >= traces[0][0].schema("1**0*****").bound


def test_nothing_is_kept_unless_asked_for():
    result = gs.minimize(np.sum, gs.Binary(3), algorithm=gs.GA(), max_evals=200)
    with pytest.raises(AttributeError, match="trace=True"):
        _ = result.trace
