"""Multi-step tasks with finitely many states, and the two that show how credit is assigned."""

from typing import Any

import numpy as np

from geospiza.core.bitsets import pack
from geospiza.core.checks import one_of, whole
from geospiza.lcs.bits import MOST_ACTIONS, MOST_BITS, read_bits
from geospiza.lcs.environments.base import Environment, Policy, Score
from geospiza.lcs.environments.world import END, GRAPH, World


class Graph(Environment):
    """A deterministic task given as tables, with a row for each state.

    Parameters
    ----------
    views
        The bits that the agent sees in each state.
    moves
        The state that each action leads to, or -1 to end the episode.
    rewards
        The pay for each action.
    starts
        The states in which an episode may start, with equal chances. By default all.
    max_steps
        An episode is cut off after so many steps.
    """

    def __init__(
        self, views: Any, moves: Any, rewards: Any, starts: Any = None, *, max_steps: int = 50
    ) -> None:
        table, moves = read_bits(views, name="views"), np.asarray(moves)
        rewards, states = np.array(rewards, float, order="C"), np.arange(len(table))
        starts = states if starts is None else np.ravel(starts)
        if moves.ndim != 2 or len(moves) != len(table) or rewards.shape != moves.shape:
            raise ValueError(
                f"moves and rewards must each have {len(table)} rows, as views has, and a column "
                f"for each action, not shapes {moves.shape} and {rewards.shape}"
            )
        if not np.isin(moves, [END, *states]).all():
            raise ValueError(f"moves must hold states from 0 to {len(table) - 1}, or -1")
        if not starts.size or not np.isin(starts, states).all():
            raise ValueError(f"starts must hold one or more states from 0 to {len(table) - 1}")
        if not np.isfinite(rewards).all():
            raise ValueError("rewards must be finite")
        self.bits = whole("the number of bits in a view", table.shape[1], 1, MOST_BITS)
        self.actions = whole("the number of actions", moves.shape[1], 2, MOST_ACTIONS)
        max_steps = whole("max_steps", max_steps, 1, 10**9)
        self.world = World(
            GRAPH,
            self.bits,
            1 if (moves == END).all() else max_steps,
            views=pack(table),
            starts=starts.astype(np.int64),
            moves=moves.astype(np.int64, order="C"),
            rewards=rewards,
        )

    def assess(self, policy: Policy, trials: int | None, seed: int) -> Score:
        """Play once from each start, which gives the exact means."""
        world = self.world
        actions, states = policy(world.views), world.starts
        rewards, steps = np.zeros((2, len(states)))
        going = np.arange(len(states))
        for _ in range(world.max_steps):
            rewards[going] += world.rewards[states, actions[states]]
            steps[going] += 1
            states = world.moves[states, actions[states]]
            going, states = going[states != END], states[states != END]
            if not len(going):
                break
        return Score.of(rewards, steps)


class TwoPaths(Graph):
    """The task on which profit sharing and the bucket brigade disagree.

    ::

        A --R1--> C --R3--> E --R6--> reward 1000
        B --R2--> D --R4--> F --R6--> reward 0
                  D --R5--> G --R7--> reward 300

    The states A to G are seen as 000 to 110, and only at D does the action matter. `RULES` holds
    R1 to R7, of which R6 matches both E and F.

    Parameters
    ----------
    starts
        "AB", "A" or "B".
    """

    RULES = ("000:0", "001:0", "010:0", "011:0", "011:1", "10#:0", "110:0")

    def __init__(self, starts: str = "AB") -> None:
        super().__init__(
            views=[f"{state:03b}" for state in range(7)],
            moves=[[2, 2], [3, 3], [4, 4], [5, 6], [END, END], [END, END], [END, END]],
            rewards=[[pay, pay] for pay in (0, 0, 0, 0, 1000, 0, 300)],
            starts=["AB".index(start) for start in one_of("starts", starts, ("AB", "A", "B"))],
        )


class RewardGrid(Graph):
    """RUDI's task, after Grefenstette: cross 9 rows of 32 columns, to be paid by the last column.

    The actions go left, straight and right on the way to the next row, and the columns wrap. The
    agent sees 3 bits of row and 5 of column. A random walk earns 250, and the best play 1000.
    """

    PAY = (0, 0, 50, 75, 125, 250, 500, 1000, 1000, 500, 250, 125, 75, 50, 0, 0) * 2

    def __init__(self) -> None:
        rows, columns = np.divmod(np.arange(8 * 32)[:, None], 32)
        reached = (columns + np.array([-1, 0, 1])) % 32
        super().__init__(
            views=[f"{state:08b}" for state in range(8 * 32)],
            moves=np.where(rows < 7, 32 * (rows + 1) + reached, END),
            rewards=np.where(rows < 7, 0, np.take(self.PAY, reached)),
            starts=range(32),
        )
