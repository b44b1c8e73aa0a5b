"""The step-by-step record of a run of Holland's classifier system."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple


class Message(NamedTuple):
    """A message on the list. Its sender is a rule's index, or None for the environment."""

    bits: str
    sender: int | None


class Payment(NamedTuple):
    """A bid or a reward, between rules' indices or None for the environment."""

    payer: int | None
    payee: int | None
    amount: float


class Cycle(NamedTuple):
    """The strengths, the environment's account and the list at a cycle's start; and who paid."""

    strengths: tuple[float, ...]
    account: float
    messages: tuple[Message, ...]
    payments: tuple[Payment, ...]


@dataclass(frozen=True)
class Trace:
    """A sequence of `Cycle`, which prints as a table. The last shows the state at the end."""

    cycles: tuple[Cycle, ...]

    def __getitem__(self, index: int) -> Cycle:
        return self.cycles[index]

    def __iter__(self) -> Iterator[Cycle]:
        return iter(self.cycles)

    def __len__(self) -> int:
        return len(self.cycles)

    def __str__(self) -> str:
        names = [f"S{rule + 1}" for rule in range(len(self[0].strengths))]
        rows = [["t", *names, "env", "list (sender)", "payments"]]
        for time, (strengths, account, messages, payments) in enumerate(self):
            rows.append(
                [
                    str(time) if time + 1 < len(self) else "end",
                    *(f"{amount:g}" for amount in (*strengths, account)),
                    ", ".join(f"{bits} ({_name(sender)})" for bits, sender in messages),
                    "; ".join(f"{_name(a)} pays {_name(b)} {paid:g}" for a, b, paid in payments),
                ]
            )
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def _name(rule: int | None) -> str:
    return "env" if rule is None else f"R{rule + 1}"
