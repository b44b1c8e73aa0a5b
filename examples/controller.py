"""Evolve a small neural network that balances Gymnasium's pole. It needs the ``gym`` extra.

Each episode starts at random, so its reward is a noisy measure of the network.
"""

import gymnasium
import numpy as np

import geospiza as gs

pole = gymnasium.make("CartPole-v1", max_episode_steps=200)
pole.reset(seed=0)


def reward(network):
    seen, total, is_over = pole.reset()[0], 0.0, False
    while not is_over:
        hidden = np.tanh(network["hidden"] @ seen + network["bias"])
        seen, earned, fell, timed_out, _ = pole.step(int(np.argmax(network["output"] @ hidden)))
        total, is_over = total + earned, fell or timed_out
    return total


space = {
    "hidden": gs.Real(-1, 1, size=(3, 4)),
    "bias": gs.Real(-0.1, 0.1, size=3),
    "output": gs.Real(-1, 1, size=(2, 3)),
}
result = gs.maximize(reward, space, noisy=True, max_evals=600, seed=1)

print(f"Estimated reward: {result.fun:.1f} +/- {result.stderr:.1f}, of at most 200.")
print(f"Mean of 30 new episodes: {np.mean([reward(result.x) for _ in range(30)]):.1f}")
