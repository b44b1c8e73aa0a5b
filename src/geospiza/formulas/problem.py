"""All that is given to a search: the rows, and what the user knows of the formula."""

import functools
from collections.abc import Sequence

import numpy as np

from geospiza.core.arrays import Array, Floats
from geospiza.files.columns import CATEGORY
from geospiza.formulas.expressions.formula import FREE, GIVEN, Formula, column
from geospiza.formulas.expressions.parsing import Parser, define
from geospiza.formulas.expressions.printing import identifiers
from geospiza.formulas.expressions.rewriting import in_base_ten
from geospiza.formulas.expressions.simplification import simplify
from geospiza.formulas.expressions.units import Dimensions, dimensions_of
from geospiza.formulas.fitting.losses import Absolute, Logistic, Loss, custom_loss
from geospiza.formulas.fitting.rows import prepare
from geospiza.formulas.fitting.template import Template, simplify_parts
from geospiza.formulas.gp.scaling import Scaling, scaling_of
from geospiza.formulas.inputs import Columns
from geospiza.formulas.settings import CODES, Settings

_MOST_PARTS = 20
_SMOOTHING_ROWS = 0.2  # More would shrink the constants noticeably.


class Problem:
    """Checked data and settings. For two classes the target is 0 or 1, and `is_logistic` is set.

    Attributes
    ----------
    row_places
        The place among `rows` of each row of the table, or -1.
    gaps
        Which of the `rows` had a gap, for each column that had any.
    categories
        The number of categories in each column of them.
    features
        The inputs of the search: the columns, and then any other arguments of unknown parts.
    """

    def __init__(
        self,
        table: Columns,
        target: Floats,
        weights: Floats | None,
        settings: Settings,
        target_name: str | None = None,
        is_logistic: bool = False,
    ) -> None:
        self.settings, self.inputs, self.is_logistic = settings, table.inputs, is_logistic
        rows, self.row_places = prepare([*table.values, *table.gaps.values()], target, weights)
        count = len(table.values)
        self.gaps: dict[int, Array] = {
            index: mask.astype(bool)
            for index, mask in zip(table.gaps, rows.columns[count:], strict=True)
        }
        self.rows = rows._replace(columns=rows.columns[:count])
        if is_logistic:
            # Smoothed labels, as Platt's (1999), keep the log-odds finite if classes are separable.
            doubt = _SMOOTHING_ROWS / rows.observations
            self.rows = self.rows._replace(target=doubt + (1 - 2 * doubt) * rows.target)
            self.rows = self.rows.reweighted(loss=Logistic())
        self.loss: Loss = Absolute() if settings.loss == "absolute" else self.rows.loss
        if callable(settings.loss):
            self.loss = custom_loss(settings.loss, rows.target)
        self.varying = [at for at, one in enumerate(self.rows.columns) if one.min() < one.max()]
        self.categories = {
            at: len(self.inputs[at].categories)
            for at in self.varying
            if self.inputs[at].kind == CATEGORY
        }
        self.defined = define([text for text in settings.functions if "=" in text])
        self.template = None if settings.template is None else self._template(settings.template)
        arguments = (
            [one for some in self.template.parts.values() for one in some] if self.template else []
        )
        self.features = list(dict.fromkeys([*map(column, range(count)), *arguments]))
        self.dimensions = self._dimensions(target_name)
        self.guesses = [self._guess(text) for text in settings.guesses or ()]

    @property
    def has_intercept(self) -> bool:
        """Whether a constant may be added to any formula."""
        return not self.template and (not self.dimensions or self.dimensions.is_dimensionless)

    @functools.cached_property
    def usable(self) -> list[int]:
        """The columns worth reading. With units a constant one is, as it brings its unit."""
        carriers = (
            np.flatnonzero(self.dimensions.columns.any(axis=1)).tolist() if self.dimensions else []
        )
        return sorted({*self.varying, *(at for at in carriers if self.rows.columns[at][0])})

    @functools.cached_property
    def scalings(self) -> list[Scaling]:
        """The origin and the scale of each feature in the search."""
        values = (feature.evaluate(self.rows.columns) for feature in self.features)
        return [scaling_of(one, may_shift=not self.dimensions) for one in values]

    def simplify(self, formula: Formula) -> Formula:
        """Simplify what the user has left open, in the logarithms that they allow."""
        shorten = simplify_parts if self.template else simplify
        functions = list(self.settings.functions)
        if "log10" in functions and "log" not in functions and not self.template:
            formula = in_base_ten(shorten(formula))
        if not self.dimensions:
            return shorten(formula)
        return self.dimensions.with_exact_powers(
            shorten(self.dimensions.with_exact_powers(formula))
        )

    def permits(self, formula: Formula, like: Formula | None = None) -> bool:
        """Return whether a formula has only the allowed functions, or those of one `like` it."""
        known = {"number", "column", "category", "neg", "*", "**", *self.defined}
        known |= {node.op for node in like.nodes()} if like else set()
        known |= {"sqrt"} if self.settings.has_powers else set()
        logarithms = {"log", "log10"}.difference(self.settings.functions)
        return all(
            node.op in known
            or (CODES.get(node.op) in self.settings.operations and node.op not in logarithms)
            for node in formula.nodes()
        )

    def _parser(self, what: str, role: int) -> Parser:
        names = [one.name for one in self.inputs]
        variables = {name: column(at) for at, name in enumerate(identifiers(names))}
        return Parser(what, variables, self.defined, role)

    def _template(self, text: str) -> Template:
        parser = self._parser("template", GIVEN)
        formula, parts = parser.parse(text), {}
        self._refuse_categories("template", formula)
        if len(parser.parts) > _MOST_PARTS:
            raise ValueError(f"template has more than {_MOST_PARTS} unknown parts")
        for name, arguments in parser.parts.items():
            for argument in arguments:
                if any(
                    n.op == "part" or (n.op == "number" and n.column > FREE)
                    for n in argument.nodes()
                ):
                    raise ValueError(
                        f"template: the arguments of the unknown part {name!r} must be made of the "
                        f"columns, which are {', '.join(parser.variables)}"
                    )
                if argument.op != "column":
                    self._refuse_categories("template", argument)
                    _check_finite(f"template: an argument of {name!r}", argument, self.rows.columns)
            given = arguments or tuple(map(column, self.varying))
            parts[name] = tuple(one for one in given if one.columns.intersection(self.varying))
            if not parts[name]:
                raise ValueError(f"template: no argument of the unknown part {name!r} varies")
        if not formula.columns and not parts:
            raise ValueError(f"template reads no column; they are {', '.join(parser.variables)}")
        if formula.size > self.settings.max_size:
            raise ValueError(f"template has {formula.size} nodes, which is more than max_size")
        return Template(formula, parser.constants, parts)

    def _guess(self, text: str) -> Formula:
        if self.template:
            raise ValueError("give guesses or a template, not both")
        parser = self._parser(f"the guess {text!r}", FREE)
        formula = parser.parse(text)
        parser.refuse_parts()
        self._refuse_categories(parser.what, formula)
        if not formula.columns:
            raise ValueError(
                f"{parser.what} reads no column; they are {', '.join(parser.variables)}"
            )
        if formula.size > self.settings.max_size:
            raise ValueError(f"{parser.what} has {formula.size} nodes, which is more than max_size")
        if self.dimensions and not self.dimensions.fit(formula):
            raise ValueError(f"{parser.what} does not respect the units")
        return formula

    def _refuse_categories(self, what: str, formula: Formula) -> None:
        for at in formula.columns:
            if self.inputs[at].kind == CATEGORY:
                raise ValueError(
                    f"{what} does arithmetic on {self.inputs[at].name!r}, which holds categories"
                )

    def _dimensions(self, target_name: str | None) -> Dimensions | None:
        if self.settings.units is None:
            return None
        found = dimensions_of(self.settings.units, [one.name for one in self.inputs], target_name)
        if self.is_logistic:
            return found._replace(target=np.zeros_like(found.target))
        present = [at for at, one in enumerate(self.rows.columns) if one.any()]
        if np.nan_to_num(found.target).any() and not found.monomials(present):
            raise ValueError(
                "no product of powers of the columns has the target's unit. Add the physical "
                "constant that is missing as a column; or give the target no unit, and the "
                "formula's leading factor will have whichever it needs"
            )
        return found


@np.errstate(all="ignore")
def _check_finite(what: str, formula: Formula, columns: Sequence[Floats]) -> None:
    if not np.isfinite(formula.evaluate(columns)).all():
        raise ValueError(f"{what} is not finite on every row")
