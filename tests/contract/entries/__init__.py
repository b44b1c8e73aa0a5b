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


def over(entries):
    """The mark that runs a test on each algorithm and case of some entries."""
    pairs = [
        pytest.param(algorithm, case, id=f"{name}-{space}")
        for name, algorithm, chosen in entries
        for space, case in chosen.items()
    ]
    return pytest.mark.parametrize(("algorithm", "case"), pairs)


every_case = over(
    entry
    for module in pkgutil.iter_modules(__path__)
    for entry in importlib.import_module(f"{__name__}.{module.name}").ENTRIES
)
