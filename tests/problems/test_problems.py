import numpy as np
import pytest
from scipy.optimize import rosen
from scipy.stats import kstest

import geospiza as gs
from geospiza import problems

X = np.array([0.3, -1.2, 2.0, 0.7])


@pytest.mark.parametrize(
    ("problem", "value", "best"),
    [
        (problems.sphere(4), X @ X, [0] * 4),
        (problems.rosenbrock(4), rosen(X), [1] * 4),
        (problems.step(4), 0, [-5.1] * 4),
        (problems.rastrigin(4), 40 + np.sum(X**2 - 10 * np.cos(2 * np.pi * X)), [0] * 4),
        (
            problems.ackley(4),
            20 + np.e - 20 * np.exp(-0.1 * (X @ X) ** 0.5) - np.exp(np.cos(2 * np.pi * X).mean()),
            [0] * 4,
        ),
    ],
)
def test_functions_against_their_formulas(problem, value, best):
    assert problem.objective(X) == pytest.approx(value)
    assert problem.objective(np.array(best, float)) == problem.optimum


def test_foxholes():
    problem = problems.foxholes()
    assert problem.objective(np.full(2, -31.97833)) == pytest.approx(problem.optimum)
    assert problem.objective(np.array([-16.0, -32])) == pytest.approx(1 / 0.502, rel=1e-4)


def test_the_quartics_noise_is_standard_normal_and_repeats():
    f, points = problems.noisy_quartic(3).objective, np.random.default_rng(0).random((2000, 3))
    assert kstest([f(x) - x**4 @ [1, 2, 3] for x in points], "norm").pvalue > 1e-3
    assert f(points[0]) == f(points[0])


def test_bits_and_tours():
    bits = np.array([1, 1, 1, 0, 0, 0, 1, 1, 0], bool)
    assert problems.onemax(9).objective(bits) == 5
    assert problems.trap(3, 3).objective(bits) == 3 + 2 + 0
    pack = problems.knapsack([5, 4, 3], [2, 3, 4], capacity=5).objective
    assert (pack(bits[1:4]), pack(bits[:3])) == (9, -4)
    tour = problems.travelling_salesman([[0, 0], [3, 4], [3, 0]]).objective
    assert tour(np.arange(3)) == 12
    for wrong in [0, 1], [0, 1, 1], [0, 1, 3], [0, 1, -1]:
        with pytest.raises(ValueError, match="once"):
            tour(np.array(wrong))


def test_the_published_optimum_of_nug12(data):
    problem = problems.read_assignment(data / "qaplib/nug12.dat")
    assert problem.objective(np.array([12, 7, 9, 3, 4, 8, 11, 1, 5, 6, 10, 2]) - 1) == 578


@pytest.mark.parametrize("algorithm", [None, gs.GA()], ids=["default", "GA"])
def test_a_flow_shop_is_solved_to_within_one_and_a_half_percent(data, algorithm):
    shop = problems.read_flowshop(data / "flowshop/tai20_5_0.fsp")
    result = gs.minimize(shop.objective, shop.space, algorithm=algorithm, max_evals=100_000, seed=1)
    assert 1278 <= result.fun <= 1278 * 1.015
    assert (shop.starts(result.x) + shop.times).max() == result.fun


def test_a_job_shop_schedule_is_feasible_and_optimal(data):
    shop = problems.read_jobshop(data / "jobshop/ft06.txt")
    result = gs.minimize(shop.objective, shop.space, target=55, seed=1)
    starts = shop.starts(result.x)
    ends = starts + shop.times
    assert ends.max() == result.fun == 55
    assert np.all(starts[:, 1:] >= ends[:, :-1])
    for machine in range(6):
        mine = shop.machines == machine
        assert np.all(np.sort(starts[mine])[1:] >= np.sort(ends[mine])[:-1])


def test_every_public_file_is_read(data):
    for pattern, read in [
        ("qaplib/*.dat", problems.read_assignment),
        ("flowshop/*.fsp", problems.read_flowshop),
        ("jobshop/*.txt", problems.read_jobshop),
    ]:
        sizes = [read(path).space.genes.size for path in data.glob(pattern)]
        assert len(sizes) >= 4
        assert min(sizes) >= 12


def test_a_file_as_windows_saves_it(tmp_path):
    path = tmp_path / "shop.fsp"
    path.write_bytes(b"\xef\xbb\xbfjobs, machines:\r\n 2\t2 \r\n\r\ntimes :\r\n3 1 # cut\r\n1 4.5")
    assert problems.read_flowshop(path).times.tolist() == [[3, 1], [1, 4.5]]


@pytest.mark.parametrize(
    ("read", "text", "cause"),
    [
        (problems.read_flowshop, "", "holds no numbers"),
        (problems.read_flowshop, "2 2\n3 1\n", "has 1 rows"),
        (problems.read_flowshop, "2 2\n3 1\n1\n", "line 3: has 1 numbers"),
        (problems.read_flowshop, "2 2\n3 1,5\n1 4\n", "line 2: '1,5' is not"),
        (problems.read_flowshop, "2 2\n3 nan\n1 4\n", "line 2: 'nan' is not"),
        (problems.read_flowshop, "2 2\n3 -1\n1 4\n", "at least 0"),
        (problems.read_flowshop, "0 2\n", "line 1: must begin with the number of jobs"),
        (problems.read_jobshop, "1 2\n1 5 2 5\n", "line 2: has machine 2"),
        (problems.read_assignment, "99999999\n1 2\n", "has 2 numbers after the size"),
    ],
)
def test_a_damaged_file_is_explained(tmp_path, read, text, cause):
    (tmp_path / "file").write_text(text)
    with pytest.raises(ValueError, match=cause):
        read(tmp_path / "file")
