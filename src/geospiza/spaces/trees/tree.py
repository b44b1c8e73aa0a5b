"""A program that can be called, printed and drawn."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from geospiza.spaces.trees.symbols import Role, Symbol
from geospiza.spaces.trees.text import literal, operator_of, phrasing, template

# A step takes the source of further symbols, and the inputs followed by the source of constants.
_Step: TypeAlias = Callable[[Callable[[], int], tuple[Any, ...]], Any]

# Compiling a program costs about as much as this many calls gain from it.
_CALLS_BEFORE_COMPILING = 16


class Fold:
    """Computes a value for a tree from the leaves up, given what each symbol means.

    A meaning is a function of the arguments' values, or of a constant's own number. None reads an
    input. Running a program, printing it and finding its depth differ only in their meanings.
    """

    def __init__(self, symbols: Sequence[Symbol], meanings: Sequence[Any]) -> None:
        self.steps: list[Any] = [None]
        self.steps += map(self._step, symbols, meanings)

    def __call__(self, tree: "Tree", inputs: tuple[Any, ...] = ()) -> Any:
        take = iter(tree._symbols).__next__
        return self.steps[take()](take, (*inputs, iter(tree._numbers).__next__))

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
    """The symbols of one space, with what each means when run, compiled or printed."""

    def __init__(self, symbols: Sequence[Symbol]) -> None:
        self.symbols = symbols
        self.inputs = [symbol.name for symbol in symbols if symbol.role is Role.INPUT]
        self.is_lazy = any(any(symbol.lazy) for symbol in symbols)
        self.run = Fold(symbols, [_running(symbol) for symbol in symbols])
        self.phrase = Fold(symbols, [_printing(symbol) for symbol in symbols])
        self.depth = Fold(symbols, [_depth if s.takes else lambda *_: 0 for s in symbols])
        self._code = Fold(symbols, [_coding(s, f"s{at}") for at, s in enumerate(symbols)])
        self._scope = {f"s{at}": symbol.value for at, symbol in enumerate(symbols)}
        self._head = f"lambda {','.join(f'x{at}' for at in range(len(self.inputs)))}:"

    def __reduce__(self) -> tuple[Any, ...]:
        return Language, (self.symbols,)

    def compile(self, tree: "Tree") -> Any:
        """Return a tree as a Python function. Its source holds no text of the user's."""
        return eval(self._head + self._code(tree), self._scope)


def _depth(*depths: int) -> int:
    return 1 + max(depths)


def _running(symbol: Symbol) -> Any:
    if symbol.role is Role.VALUE:
        return lambda: symbol.value
    return {Role.INPUT: None, Role.INTEGER: int, Role.REAL: float}.get(symbol.role, symbol.value)


def _printing(symbol: Symbol) -> Any:
    if symbol.role is Role.FUNCTION:
        return phrasing(symbol)
    if symbol.is_number:
        return lambda number: literal(repr(_running(symbol)(number)))
    return lambda: literal(symbol.name)


def _coding(symbol: Symbol, name: str) -> Any:
    if symbol.is_number:
        return ("({:.0f})" if symbol.role is Role.INTEGER else "({!r})").format
    if symbol.role is not Role.FUNCTION:
        return (f"x{symbol.value}" if symbol.role is Role.INPUT else name).format
    if found := operator_of(symbol):
        return f"({'{}' * (len(symbol.takes) - 1)}{found.sign}{{}})".format
    return template(symbol, name).format


class Tree:
    """A program from a `Program` space. It cannot be changed.

    Call it with its inputs, in order or by name. ``str`` gives it as a Python expression, and
    ``len`` its number of nodes.
    """

    __slots__ = ("_calls", "_function", "_language", "_numbers", "_symbols")

    def __init__(self, language: Language, symbols: list[int], numbers: list[float]) -> None:
        self._language, self._symbols, self._numbers = language, symbols, numbers
        self._function: Any = None
        self._calls = 0

    def __call__(self, /, *inputs: Any, **named: Any) -> Any:
        language = self._language
        if named or len(inputs) != len(language.inputs):
            inputs = self._in_order(inputs, named)
        if self._function is None:
            self._calls += 1
            if self._calls <= _CALLS_BEFORE_COMPILING and not language.is_lazy:
                return language.run(self, inputs)
            self._function = language.compile(self)
        return self._function(*inputs)

    def __len__(self) -> int:
        return len(self._symbols)

    def __str__(self) -> str:
        return str(self._language.phrase(self).text)

    def __repr__(self) -> str:
        return f"Tree({str(self)!r})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Tree) and str(self) == str(other)

    def __hash__(self) -> int:
        return hash(str(self))

    def __reduce__(self) -> tuple[Any, ...]:
        return Tree, (self._language, self._symbols, self._numbers)

    def __deepcopy__(self, memo: Any) -> "Tree":
        return self

    @property
    def depth(self) -> int:
        """The most steps from the root to a leaf."""
        return int(self._language.depth(self))

    def source(self, name: str = "program") -> str:
        """Return a ``def`` that computes the same, wherever the functions' names are defined."""
        return f"def {name}({', '.join(self._language.inputs)}):\n    return {self}\n"

    def plot(self, ax: Any = None) -> Any:
        """Draw the tree on Matplotlib axes, new ones by default, and return them."""
        from geospiza.plot.tree import draw_tree

        symbols = [self._language.symbols[number - 1] for number in self._symbols]
        numbers = iter(self._numbers)
        labels = []
        for symbol in symbols:
            if symbol.is_number:
                labels.append(
                    format(next(numbers), ".0f" if symbol.role is Role.INTEGER else ".4g")
                )
            else:
                labels.append(found.sign.strip() if (found := operator_of(symbol)) else symbol.name)
        return draw_tree(labels, [len(symbol.takes) for symbol in symbols], ax)

    def _in_order(self, inputs: tuple[Any, ...], named: dict[str, Any]) -> tuple[Any, ...]:
        names = self._language.inputs
        rest = names[len(inputs) :]
        if len(inputs) > len(names) or named.keys() != set(rest):
            given = f"{len(inputs)} in order" + f" and {list(named)} by name" * bool(named)
            raise TypeError(f"the program takes the inputs {names}, but got {given}")
        return (*inputs, *(named[name] for name in rest))
