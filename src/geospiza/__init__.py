"""Evolutionary computation: genetic algorithms, evolution strategies, programs and rules.

Each name is imported on first use, so that a run loads only what it needs.
"""

import importlib
from typing import TYPE_CHECKING, Any

import geospiza.core.sources  # noqa: F401 (notes the state of the source files before any is read)
from geospiza.core.garbage import collector_paused

if TYPE_CHECKING:
    from geospiza import lcs as lcs
    from geospiza import operators as operators
    from geospiza import problems as problems
    from geospiza import tsp as tsp
    from geospiza import vrp as vrp
    from geospiza.algorithms.algorithm import Algorithm as Algorithm
    from geospiza.algorithms.algorithm import Setup as Setup
    from geospiza.algorithms.algorithm import State as State
    from geospiza.algorithms.auto.choice import Auto as Auto
    from geospiza.algorithms.cmaes import CMAES as CMAES
    from geospiza.algorithms.de import DE as DE
    from geospiza.algorithms.ep import EP as EP
    from geospiza.algorithms.es import ES as ES
    from geospiza.algorithms.ga import GA as GA
    from geospiza.algorithms.islands import Islands as Islands
    from geospiza.algorithms.moead import MOEAD as MOEAD
    from geospiza.algorithms.nsga2 import NSGA2 as NSGA2
    from geospiza.algorithms.nsga3 import NSGA3 as NSGA3
    from geospiza.algorithms.pso import PSO as PSO
    from geospiza.algorithms.quality_diversity.cma_mae import CMAMAE as CMAMAE
    from geospiza.algorithms.quality_diversity.map_elites import MAPElites as MAPElites
    from geospiza.algorithms.random_search import RandomSearch as RandomSearch
    from geospiza.checkpoint.options import Checkpoint as Checkpoint
    from geospiza.checkpoint.options import CheckpointError as CheckpointError
    from geospiza.evaluation.outcome import Failure as Failure
    from geospiza.evaluation.outcome import Outcome as Outcome
    from geospiza.formulas.classifier import SymbolicClassifier as SymbolicClassifier
    from geospiza.formulas.regressor import SymbolicRegressor as SymbolicRegressor
    from geospiza.results.front import Front as Front
    from geospiza.results.grid_archive import GridArchive as GridArchive
    from geospiza.results.logbook import Logbook as Logbook
    from geospiza.results.picking import Pick as Pick
    from geospiza.results.population import Population as Population
    from geospiza.results.result import Result as Result
    from geospiza.rules.classifier import RuleClassifier as RuleClassifier
    from geospiza.run.drivers import maximize as maximize
    from geospiza.run.drivers import minimize as minimize
    from geospiza.run.illuminate import illuminate as illuminate
    from geospiza.run.known import Known as Known
    from geospiza.run.pareto import pareto as pareto
    from geospiza.run.search import Search as Search
    from geospiza.spaces.binary import Binary as Binary
    from geospiza.spaces.choice import Choice as Choice
    from geospiza.spaces.encoded import Encoded as Encoded
    from geospiza.spaces.genes import Genes as Genes
    from geospiza.spaces.genes import Kind as Kind
    from geospiza.spaces.integer import Integer as Integer
    from geospiza.spaces.permutation import Permutation as Permutation
    from geospiza.spaces.program import Program as Program
    from geospiza.spaces.real import Real as Real
    from geospiza.spaces.simplex import Simplex as Simplex
    from geospiza.spaces.subset import Subset as Subset

__version__ = "0.1.0"

_PACKAGES = ("lcs", "operators", "problems", "tsp", "vrp")
_HOMES = {
    "Binary": "spaces.binary",
    "Choice": "spaces.choice",
    "Encoded": "spaces.encoded",
    "Genes": "spaces.genes",
    "Integer": "spaces.integer",
    "Kind": "spaces.genes",
    "Permutation": "spaces.permutation",
    "Program": "spaces.program",
    "Real": "spaces.real",
    "Simplex": "spaces.simplex",
    "Subset": "spaces.subset",
    "Algorithm": "algorithms.algorithm",
    "Auto": "algorithms.auto.choice",
    "CMAES": "algorithms.cmaes",
    "CMAMAE": "algorithms.quality_diversity.cma_mae",
    "DE": "algorithms.de",
    "EP": "algorithms.ep",
    "ES": "algorithms.es",
    "GA": "algorithms.ga",
    "Islands": "algorithms.islands",
    "MAPElites": "algorithms.quality_diversity.map_elites",
    "MOEAD": "algorithms.moead",
    "NSGA2": "algorithms.nsga2",
    "NSGA3": "algorithms.nsga3",
    "PSO": "algorithms.pso",
    "RandomSearch": "algorithms.random_search",
    "Setup": "algorithms.algorithm",
    "State": "algorithms.algorithm",
    "Checkpoint": "checkpoint.options",
    "CheckpointError": "checkpoint.options",
    "Failure": "evaluation.outcome",
    "Front": "results.front",
    "GridArchive": "results.grid_archive",
    "Pick": "results.picking",
    "Known": "run.known",
    "Logbook": "results.logbook",
    "Population": "results.population",
    "Outcome": "evaluation.outcome",
    "Result": "results.result",
    "Search": "run.search",
    "illuminate": "run.illuminate",
    "maximize": "run.drivers",
    "minimize": "run.drivers",
    "pareto": "run.pareto",
    "RuleClassifier": "rules.classifier",
    "SymbolicClassifier": "formulas.classifier",
    "SymbolicRegressor": "formulas.regressor",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES and name not in _PACKAGES:
        from geospiza.core.checks import suggest

        raise AttributeError(f"geospiza has no {name!r}{suggest(name, __dir__())}")
    with collector_paused():
        module = importlib.import_module(f"geospiza.{_HOMES.get(name, name)}")
    globals()[name] = module if name in _PACKAGES else getattr(module, name)
    return globals()[name]


def __dir__() -> list[str]:
    return [*_PACKAGES, *_HOMES, "__version__"]
