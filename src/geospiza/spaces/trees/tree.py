"""A program as an expression tree (Koza, 1992) that can be called, printed and drawn."""

import inspect
from collections.abc import Callable
from typing import Any

from geospiza.spaces.trees.language import Language, Nodes
from geospiza.spaces.trees.symbols import Role
from geospiza.spaces.trees.text import operator_of


class Tree:
    """A program from a `Program` space. It cannot be changed.

    Call it with its inputs, in order or by name. ``str`` gives it as a Python expression, and
    ``len`` its number of nodes.
    """

    # Each tree keeps its own function as `__call__`. A method would add a Python call to each.
    __slots__ = ("__call__", "_language", "_nodes")
    __call__: Callable[..., Any]

    def __init__(self, language: Language, nodes: Nodes) -> None:
        self._language, self._nodes = language, nodes
        self.__call__ = language.function(nodes)

    def __len__(self) -> int:
        return len(self._nodes[0])

    def __str__(self) -> str:
        return self._language.text(self._nodes)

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
    def __signature__(self) -> inspect.Signature:
        return inspect.signature(self.__call__)

    @property
    def depth(self) -> int:
        """The most steps from the root to a leaf."""
        return self._language.depth(self._nodes)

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
