"""Every algorithm, beside the cases that it takes.

Each module here lists `ENTRIES` of (name, algorithm, {name: case}), which get the whole suite.
"""

import importlib
import pkgutil

import pytest

from tests.contract.cases import SPACES


def cases(*names, **changes):
    """The named cases, or with no names all of them."""
    return {name: SPACES[name]._replace(**changes) for name in names or SPACES}


every_case = pytest.mark.parametrize(
    ("algorithm", "case"),
    [
        pytest.param(algorithm, case, id=f"{name}-{space}")
        for module in pkgutil.iter_modules(__path__)
        for name, algorithm, chosen in importlib.import_module(f"{__name__}.{module.name}").ENTRIES
        for space, case in chosen.items()
    ],
)
