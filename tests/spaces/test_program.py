import inspect
import math
import operator
import pickle
import subprocess
import sys
import traceback
from collections.abc import Callable
from operator import add, mul, sub

import cloudpickle
import numpy as np
import pytest

import geospiza as gs
from geospiza.core.random import new_stream
from geospiza.core.seen import digests
from geospiza.spaces.trees import bytecode
from geospiza.spaces.trees.inlining import arithmetic_of


def choose(test: bool, then: float, otherwise: float) -> float:
    return then if test else otherwise


def less(a: float, b: float) -> bool:
    return a < b


def repeat(times: int, body: Callable[[], float]) -> float:
    return sum(body() for _ in range(times))


TYPED = gs.Program(
    [choose, less, repeat, (add, [float, float], float), (operator.not_, [bool], bool)],
    {"x": float, "flag": bool},
    [True, gs.Integer(0, 2), gs.Real(-1, 1), {"pi": math.pi}],
    returns=float,
    max_size=30,
    max_depth=6,
)
SIGNS = "add sub mul neg invert and_ or_ xor lt le gt ge eq ne not_"
OPERATORS = gs.Program(
    [getattr(operator, name) for name in SIGNS.split()], ["x", "y"], gs.Integer(-3, 3)
)


def sample(space, count=200):
    return space.genes.sample(new_stream(1), count)


def every_way(program, *inputs):
    """The values before and after Python specialises the bytecode, which it does once it is hot."""
    return {program(*inputs) for _ in range(12)}


@pytest.fixture(params=[True, False], ids=["templates", "source"])
def either_compiler(request, monkeypatch):
    monkeypatch.setattr(bytecode, "IS_SUPPORTED", bytecode.IS_SUPPORTED and request.param)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize(("space", "inputs"), [(TYPED, (0.5, False)), (OPERATORS, (3, -2))])
def test_the_printed_text_is_the_program(space, inputs):
    block = sample(space)
    assert space.genes.holds(block)
    for row, program in zip(block, space.solutions(block), strict=True):
        scope = {"choose": choose, "less": less, "repeat": repeat, "pi": math.pi}
        exec(program.source("f"), scope)
        assert every_way(program, *inputs) == {scope["f"](*inputs)}
        assert np.array_equal(space.encode(str(program), "x0"), row)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("(-2) ** x", 4),
        ("-2 ** x", -4),
        ("-(2) ** x", -4),
        ("(x ** 3) ** x", 64),
        ("x ** 3 ** x", 512),
        ("x - (3 - 1)", 0),
        ("x / (x / x)", 2),
        ("3 % (x // 1)", 1),
        ("sub(x, neg(3))", 5),
    ],
)
def test_brackets_follow_python(text, value):
    names = "pow neg sub truediv floordiv mod"
    space = gs.Program([getattr(operator, n) for n in names.split()], ["x"], gs.Integer(-3, 3))
    program = space.parse(text)
    assert program(2) == eval(str(program), {"x": 2}) == value
    assert space.parse(str(program)) == program
    assert every_way(program, 2) == {value}


def test_ramped_half_and_half_gives_full_and_ragged_trees_of_each_depth():
    space = gs.Program([add], ["x"], initial_depth=(2, 5))
    shapes = [(tree.depth, len(tree)) for tree in space.solutions(sample(space, 2000))]
    for depth in range(2, 6):
        assert 0.1 < shapes.count((depth, 2 ** (depth + 1) - 1)) / 2000 < 0.2
    assert (5, 11) in shapes or (5, 13) in shapes
    assert max(shapes) == (5, 63)


def test_a_type_with_no_terminal_is_built_from_functions():
    space = gs.Program([choose, less], {"x": float}, returns=bool, initial_depth=(0, 0))
    assert set(map(str, space.solutions(sample(space)))) == {"less(x, x)"}


def test_lazy_arguments_run_only_when_called(either_compiler):
    log = []

    def second(first: Callable, other: Callable):
        return other(), other()

    functions = {"second": second, "a": lambda: log.append("a"), "b": lambda: log.append("b")}
    program = gs.Program(functions).parse("second(a(), b())")
    program()
    assert log == ["b", "b"]
    assert str(program) == "second(lambda: a(), lambda: b())"


def test_the_deepest_program_runs_prints_and_parses():
    space = gs.Program({"f": (lambda g: g() + 1, [Callable], int)}, ["x"], max_depth=90)
    program = space.parse("f(lambda: " * 90 + "x" + ")" * 90)
    assert (every_way(program, 0), program.depth) == ({90}, 90)
    assert space.parse(str(program)) == program


ARITHMETIC = {
    "nand": lambda a, b: ~(a & b),
    "blend": lambda a, b, c: c * 2 - (a < b) * -b + a,
    "isnt": lambda a: not a,
}
MORE = {
    "first": lambda a, b: a,
    "scaled": lambda a, by=3: a * by,
    "half": lambda a: a // 2,
    "either": lambda a, b: a or b,
    "size": lambda a: abs(a) + 1,
}


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_functions_give_the_same_whether_inlined_or_called():
    functions = ARITHMETIC | MORE
    space = gs.Program(functions, ["x", "y"], gs.Integer(-9, 9))
    names = {s.name: "abc"[: len(s.takes)] for s in space.symbols}
    assert {n for n, f in functions.items() if arithmetic_of(f, names[n])} == set(ARITHMETIC)
    for program in space.solutions(sample(space, 100)):
        assert every_way(program, 5, -7) == {eval(str(program), functions | {"x": 5, "y": -7})}


def test_more_inputs_and_constants_than_a_byte_can_number():
    names = [f"x{at}" for at in range(300)]
    space = gs.Program([add], names, gs.Integer(0, 999), max_size=1200)
    terms = [f"({name} + {at})" for at, name in enumerate(names)]
    while len(terms) > 1:
        terms = [*terms[2:], f"({terms[0]} + {terms[1]})"]
    assert space.parse(terms[0])(*range(300)) == 2 * sum(range(300))


def test_an_error_is_traced_through_the_program():
    program = gs.Program({"over": lambda a, b: a / b}, ["x"]).parse("over(x, x)")
    with pytest.raises(ZeroDivisionError) as caught:
        program(0)
    frames = traceback.extract_tb(caught.tb)
    assert [frame.name for frame in frames[1:]] == ["program", "<lambda>"]


def test_calls_take_arrays_and_names(either_compiler):
    program = gs.Program([add, np.sin], ["x", "y"]).parse("sin(x) + y")
    x = np.linspace(0, 1, 5)
    assert np.array_equal(program(y=2, x=x), np.sin(x) + 2)
    assert str(inspect.signature(program)) == "(x, y)"
    for inputs, named in ((1,), {}), ((1, 2, 3), {}), ((1,), {"x": 2}):
        with pytest.raises(TypeError, match=r"'y'|takes 2|'x'"):
            program(*inputs, **named)


def test_one_number_from_two_ranges_is_one_program():
    space = gs.Program([add], constants=[1, gs.Integer(0, 2)], max_size=3)
    block = sample(space, 500)
    keys = digests(space.identity(block))
    assert len(np.unique(keys, axis=0)) == len(set(space.solutions(block))) == 9


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("x +", "not a Python expression"),
        ("x * x", "not made by any"),
        ("__import__('os')", "'__import__' is unknown"),
        ("chose(flag, x, x)", "did you mean 'choose'"),
        ("flag", "gives bool where float"),
        ("choose(flag, x)", "takes 3 arguments"),
        ("x + 5.0", "not among the constants"),
        ("x()", "misuses the input"),
        ("x" + " + x" * 7, "max_depth"),
        ("x" + " + x" * 20, "max_size"),
        ("x" + " + x" * 5000, "too deeply"),
    ],
    ids=lambda value: value[:20],
)
def test_text_outside_the_space_is_refused(text, cause):
    with pytest.raises(ValueError, match=cause):
        TYPED.parse(text)


@pytest.mark.parametrize(
    ("arguments", "options", "cause"),
    [
        (([], ["x"]), {}, "functions must not be empty"),
        (([add],), {}, "add an input or constant"),
        (([lambda a: a], ["x"]), {}, "dict by name"),
        (([max], ["x"]), {}, r"\(max, 2\)"),
        (({add, mul}, ["x"]), {}, "list or a dict"),
        (([add], ["add"]), {}, "given 2 times"),
        (([add], ["height m"]), {}, "cannot be a name"),
        (([add], ["x"], [[1, 2]]), {}, "needs a name"),
        (([add], ["x"], gs.Real(0, 1, size=2)), {}, "one number"),
        (([less], {"x": float}), {}, "returns must"),
        (([less, add], {"x": float}), {"returns": bool}, "'add' needs types"),
        (([less], {"x": float}), {"returns": float}, "less can never be used"),
        (([less], {"x": float}), {"returns": bool, "max_size": 2}, "small enough"),
        (([add], ["x"]), {"initial_depth": (3, 2)}, "initial_depth"),
    ],
)
def test_a_wrong_space_is_refused(arguments, options, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        gs.Program(*arguments, **options)


def test_a_program_runs_in_another_process_without_numba():
    program = gs.Program({"twice": lambda a: 2 * a}, ["x"]).parse("twice(twice(x))")
    code = "import pickle, sys; print(pickle.load(sys.stdin.buffer)(3), 'numba' in sys.modules)"
    sent = cloudpickle.dumps(program)
    assert subprocess.check_output([sys.executable, "-c", code], input=sent).split() == [
        b"12",
        b"False",
    ]


def test_repr_names_the_space_without_addresses():
    space = gs.Program({"f": lambda a: a}, ["x"], [2, {"k": 0.5, "thing": object()}])
    assert repr(space) == (
        "Program([f(Any), x, 2, k = 0.5, thing], returns=Any, max_size=128, max_depth=17, "
        "initial_depth=(2, 6))"
    )


POLYNOMIALS = gs.Program([add, sub, mul], ["x"], [1])
X = np.linspace(-1, 1, 20)


def error(program):
    return float(np.abs(program(X) - (X**3 + X**2 + X + 1)).max())


@pytest.mark.parametrize("algorithm", [None, gs.GA(population=300), gs.EP()], ids=repr)
def test_a_cubic_is_found(algorithm):
    result = gs.minimize(error, POLYNOMIALS, algorithm=algorithm, target=1e-9, seed=1)
    assert result.x(10) == pickle.loads(pickle.dumps(result.x))(10) == 1111


def test_pareto_trades_error_against_size():
    front = gs.pareto(
        lambda p: (error(p), len(p)), POLYNOMIALS, ("min", "min"), max_evals=5000, seed=1
    )
    assert [[error(program), len(program)] for program in front.x] == front.fun.tolist()
    assert {1, 3} <= set(front.fun[:, 1])


def test_a_vectorised_objective_gets_an_array_of_programs():
    many = gs.minimize(
        lambda programs: [error(p) for p in programs],
        POLYNOMIALS,
        vectorized=True,
        max_evals=600,
        seed=1,
    )
    assert many.x == gs.minimize(error, POLYNOMIALS, max_evals=600, seed=1).x


def test_the_drawing_shows_each_node_below_its_parent():
    figure = pytest.importorskip("matplotlib.figure").Figure()
    ax = POLYNOMIALS.parse("x * (x + 1)").plot(figure.subplots())
    shown = sorted((text.get_position(), text.get_text()) for text in ax.texts)
    assert [(level, label) for (_, level), label in shown] == [
        (1, "x"), (0, "*"), (2, "x"), (1, "+"), (2, "1"),
    ]  # fmt: skip


def test_a_checkpoint_knows_the_functions_but_not_how_they_were_run(tmp_path):
    def run(function, **options):
        space = gs.Program({"f": function}, ["x"])
        if options.pop("warm", False):
            every_way(space.parse("f(x, x)"), 1)
        return gs.minimize(lambda p: -p(1.0), space, checkpoint=tmp_path / "run.db", **options)

    run(lambda a, b: a + b, max_evals=50, seed=1)
    assert run(lambda a, b: a + b, max_evals=80, seed=1, warm=True).nfev == 80
    with pytest.raises(ValueError, match=r"space\.<lambda>.* changed"):
        run(lambda a, b: a - b, max_evals=90, seed=1)
