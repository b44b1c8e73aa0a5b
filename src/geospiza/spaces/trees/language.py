"""What a tree's symbols mean when it is run, compiled, printed or measured."""

import functools
from collections.abc import Callable, Sequence
from types import FunctionType
from typing import Any, TypeAlias

from geospiza.spaces.trees.symbols import Role, Symbol
from geospiza.spaces.trees.text import literal, phrasing

# A step takes the source of further symbols, and the inputs followed by the source of constants.
_Step: TypeAlias = Callable[[Callable[[], int], tuple[Any, ...]], Any]

_MOST_FORMS = 4096

Nodes: TypeAlias = tuple[list[int], list[float]]
"""A tree's symbols in prefix order, and the values of its constants."""


class Fold:
    """Computes a value for a tree from the leaves up, given what each symbol means.

    A meaning is a function of the arguments' values, or of a constant's own number. None reads an
    input. Running a program, printing it and finding its depth differ only in their meanings.
    """

    def __init__(self, symbols: Sequence[Symbol], meanings: Sequence[Any]) -> None:
        self.steps: list[Any] = [None]
        self.steps += map(self._step, symbols, meanings)

    def __call__(self, nodes: Nodes, inputs: tuple[Any, ...] = ()) -> Any:
        take = iter(nodes[0]).__next__
        return self.steps[take()](take, (*inputs, iter(nodes[1]).__next__))

    def _step(self, symbol: Symbol, meaning: Any) -> _Step:
        steps, arity, position = self.steps, len(symbol.takes), symbol.value
        if meaning is None:
            return lambda take, given: given[position]
        if symbol.is_number:
            return lambda take, given: meaning(given[-1]())
        if arity == 0:
            return lambda take, given: meaning()
        if arity == 1:
            return lambda take, given: meaning(steps[take()](take, given))
        if arity == 2:
            return lambda take, given: meaning(
                steps[take()](take, given), steps[take()](take, given)
            )
        return lambda take, given: meaning(*[steps[take()](take, given) for _ in range(arity)])


class Language:
    """The symbols of one space, and three ways to run a tree of them.

    `run` needs no preparing. `link` costs about three runs, and `compile` about fifteen; each
    gives a function that is twice as fast as the way before.

    Attributes
    ----------
    eager
        How many more programs to compile at once, because a recent one was called often.
    """

    def __init__(self, symbols: Sequence[Symbol]) -> None:
        self.symbols, self.eager = symbols, 0
        self.inputs = [symbol.name for symbol in symbols if symbol.role is Role.INPUT]
        self.is_lazy = any(any(symbol.lazy) for symbol in symbols)
        self.run = Fold(symbols, [_running(symbol) for symbol in symbols])
        self.phrase = Fold(symbols, [_printing(symbol, symbol.name) for symbol in symbols])
        self.depth = Fold(symbols, [_depth if s.takes else lambda *_: 0 for s in symbols])
        names = [f"s{at}" for at in range(len(symbols))]
        self._scope = {name: symbol.value for name, symbol in zip(names, symbols, strict=True)}
        self._inputs = ",".join(f"s{at}" for at, s in enumerate(symbols) if s.role is Role.INPUT)
        self._code = Fold(symbols, list(map(_printing, symbols, names)))
        self._link = Fold(symbols, list(map(self._linking, symbols, names)))

    def __reduce__(self) -> tuple[Any, ...]:
        return Language, (self.symbols,)

    def link(self, nodes: Nodes) -> Any:
        """Return a tree as nested closures, each a function of the tuple of inputs."""
        root = self._link(nodes)
        return root if callable(root) else functools.partial(self.run, nodes)

    def compile(self, nodes: Nodes) -> Any:
        """Return a tree as one function of the tuple of inputs."""
        function = self._define(f"lambda {self._inputs}: {self._code(nodes)[0]}")
        return lambda inputs: function(*inputs)

    def _define(self, source: str) -> Any:
        # The source is made of numbered names, signs and numbers: no text of the user's.
        return eval(source, self._scope)

    def _linking(self, symbol: Symbol, name: str) -> Any:
        """Return the meaning that makes a function's closure, with its leaves written into it.

        An input or named value is passed up as its source, and a number as itself.
        """
        if symbol.is_number:
            return _running(symbol)
        if symbol.role is not Role.FUNCTION:
            return (f"x[{symbol.value}]" if symbol.role is Role.INPUT else name).__str__

        def define_maker(*forms: Any) -> Any:
            parts = [f"a{at}" for at in range(len(forms))]
            arguments = [
                literal(form if isinstance(form, str) else part + "(x)" * (form is FunctionType))
                for form, part in zip(forms, parts, strict=True)
            ]
            body = phrasing(symbol, name)(*arguments)[0]
            return self._define(f"lambda {','.join(parts)}: lambda x: {body}")

        maker: Any = functools.lru_cache(_MOST_FORMS)(define_maker)

        def two(a: Any, b: Any) -> Any:
            return maker(a if type(a) is str else type(a), b if type(b) is str else type(b))(a, b)

        def many(*parts: Any) -> Any:
            return maker(*[part if type(part) is str else type(part) for part in parts])(*parts)

        return two if len(symbol.takes) == 2 else many


def _depth(*depths: int) -> int:
    return 1 + max(depths)


def _running(symbol: Symbol) -> Any:
    if symbol.role is Role.VALUE:
        return lambda: symbol.value
    return {Role.INPUT: None, Role.INTEGER: int, Role.REAL: float}.get(symbol.role, symbol.value)


def _printing(symbol: Symbol, name: str) -> Any:
    if symbol.role is Role.FUNCTION:
        return phrasing(symbol, name)
    if symbol.is_number:
        convert = _running(symbol)
        return lambda number: literal(repr(convert(number)))
    phrase = literal(name)
    return lambda: phrase
