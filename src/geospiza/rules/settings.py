"""The settings of the rule learner."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from geospiza.checkpoint.options import CheckpointLike
from geospiza.core.checks import number, one_of, positive, store, whole

_MOST_RULES = 1500
_MOST_CONDITIONS = 32


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The parameters of `RuleClassifier`, checked."""

    max_rules: int | None = None
    max_conditions: int = 6
    voting: bool = True
    penalty: float = 1.0
    class_weight: dict[Any, float] | str | None = None
    keep: Sequence[str] | None = None
    max_generations: int | None = None
    max_time: float | None = None
    random_state: Any = None
    checkpoint: CheckpointLike = None
    progress: bool | None = None

    def __post_init__(self) -> None:
        store(
            self,
            max_conditions=whole("max_conditions", self.max_conditions, 1, _MOST_CONDITIONS),
            voting=bool(one_of("voting", self.voting, (True, False))),
            penalty=positive("penalty", self.penalty, most=1e6),
        )
        one_of("progress", self.progress, (None, True, False))
        if self.max_rules is not None:
            store(self, max_rules=whole("max_rules", self.max_rules, 1, _MOST_RULES))
        if self.max_generations is not None:
            store(self, max_generations=whole("max_generations", self.max_generations, least=1))
        if self.max_time is not None:
            store(self, max_time=number("max_time", self.max_time, least=0))
