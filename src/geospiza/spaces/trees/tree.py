"""A program that can be called, printed and drawn."""

from typing import Any

from geospiza.spaces.trees.language import Language, Nodes
from geospiza.spaces.trees.symbols import Role
from geospiza.spaces.trees.text import operator_of

_CALLS_WORTH_COMPILING = 100
_COMPILED_ON_TRUST = 8


class Tree:
    """A program from a `Program` space. It cannot be changed.

    Call it with its inputs, in order or by name. ``str`` gives it as a Python expression, and
    ``len`` its number of nodes.
    """

    __slots__ = ("_calls", "_function", "_is_compiled", "_language", "_nodes")

    def __init__(self, language: Language, nodes: Nodes) -> None:
        self._language, self._nodes = language, nodes
        self._function: Any = None
        self._calls, self._is_compiled = 0, False

    def __call__(self, /, *inputs: Any, **named: Any) -> Any:
        language = self._language
        if named or len(inputs) != len(language.inputs):
            inputs = self._in_order(inputs, named)
        self._calls = calls = self._calls + 1
        if self._function is None or calls == _CALLS_WORTH_COMPILING:
            if calls == 1 and not language.is_lazy:
                return language.run(self._nodes, inputs)
            self._prepare()
        return self._function(inputs)

    def __len__(self) -> int:
        return len(self._nodes[0])

    def __str__(self) -> str:
        return str(self._language.phrase(self._nodes)[0])

    def __repr__(self) -> str:
        return f"Tree({str(self)!r})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Tree) and str(self) == str(other)

    def __hash__(self) -> int:
        return hash(str(self))

    def __reduce__(self) -> tuple[Any, ...]:
        return Tree, (self._language, self._nodes)

    def __deepcopy__(self, memo: Any) -> "Tree":
        return self

    @property
    def depth(self) -> int:
        """The most steps from the root to a leaf."""
        return int(self._language.depth(self._nodes))

    def source(self, name: str = "program") -> str:
        """Return a ``def`` that computes the same, wherever the functions' names are defined."""
        return f"def {name}({', '.join(self._language.inputs)}):\n    return {self}\n"

    def plot(self, ax: Any = None) -> Any:
        """Draw the tree on Matplotlib axes, new ones by default, and return them."""
        from geospiza.plot.tree import draw_tree

        symbols = [self._language.symbols[number - 1] for number in self._nodes[0]]
        numbers = iter(self._nodes[1])
        labels = []
        for symbol in symbols:
            if symbol.is_number:
                labels.append(
                    format(next(numbers), ".0f" if symbol.role is Role.INTEGER else ".4g")
                )
            else:
                labels.append(found.sign.strip() if (found := operator_of(symbol)) else symbol.name)
        return draw_tree(labels, [len(symbol.takes) for symbol in symbols], ax)

    def _prepare(self) -> None:
        """Take the way of running that suits how often this program, and the last, were called."""
        language = self._language
        if self._calls == _CALLS_WORTH_COMPILING:
            language.eager = _COMPILED_ON_TRUST
        if language.eager <= 0:
            self._function = language.link(self._nodes)
        elif not self._is_compiled:
            self._function, self._is_compiled = language.compile(self._nodes), True
            language.eager -= 1

    def _in_order(self, inputs: tuple[Any, ...], named: dict[str, Any]) -> tuple[Any, ...]:
        names = self._language.inputs
        rest = names[len(inputs) :]
        if len(inputs) > len(names) or named.keys() != set(rest):
            given = f"{len(inputs)} in order" + f" and {list(named)} by name" * bool(named)
            raise TypeError(f"the program takes the inputs {names}, but got {given}")
        return (*inputs, *(named[name] for name in rest))
