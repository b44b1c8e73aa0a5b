"""What a tree's symbols mean when it is run, printed or measured.

A tree is a list of symbols in prefix order (Keith and Martin, 1994).
"""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from geospiza.spaces.trees import bytecode
from geospiza.spaces.trees.symbols import Role, Symbol
from geospiza.spaces.trees.text import literal, phrasing

Nodes: TypeAlias = tuple[list[int], list[float]]
"""A tree's symbols in prefix order, and the values of its constants."""


class Language:
    """The symbols of one space."""

    def __init__(self, symbols: Sequence[Symbol]) -> None:
        self.symbols = symbols
        self.inputs = [symbol.name for symbol in symbols if symbol.role is Role.INPUT]
        self._phrasings = list(map(_phrasing, symbols))
        self._assembler = (
            bytecode.Assembler(symbols, self.inputs) if bytecode.IS_SUPPORTED else None
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return Language, (self.symbols,)

    def function(self, nodes: Nodes) -> Any:
        """Return a tree as a Python function of the inputs."""
        if self._assembler is not None:
            return self._assembler.function(iter(nodes[0]), iter(nodes[1]))
        # The text is made of signs, literals and names that were checked to be identifiers.
        scope = {symbol.name: symbol.value for symbol in self.symbols}
        return eval(f"lambda {', '.join(self.inputs)}: {self.text(nodes)}", scope)

    def text(self, nodes: Nodes) -> str:
        """Return a tree as a Python expression."""
        return str(self._fold(nodes, self._phrasings)[0])

    def depth(self, nodes: Nodes) -> int:
        """Return the most steps from the root to a leaf."""
        return int(self._fold(nodes, [_depth if s.takes else lambda *_: 0 for s in self.symbols]))

    def _fold(self, nodes: Nodes, meanings: Sequence[Callable[..., Any]]) -> Any:
        """Compute a value from the leaves up, with a function for each symbol.

        It is given the values of the node's arguments, or a constant's own number.
        """
        values: list[Any] = []
        numbers = reversed(nodes[1])
        for number in reversed(nodes[0]):
            symbol = self.symbols[number - 1]
            given = [next(numbers)] if symbol.is_number else [values.pop() for _ in symbol.takes]
            values.append(meanings[number - 1](*given))
        return values[0]


def _depth(*depths: int) -> int:
    return 1 + max(depths)


def _phrasing(symbol: Symbol) -> Callable[..., Any]:
    if symbol.role is Role.FUNCTION:
        return phrasing(symbol, symbol.name)
    if symbol.is_number:
        convert = int if symbol.role is Role.INTEGER else float
        return lambda number: literal(repr(convert(number)))
    return lambda: literal(symbol.name)
