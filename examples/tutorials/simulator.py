"""Tune a car's suspension in a few dozen calls of a simulator. See docs/tutorials/simulator.md."""

# %%
import matplotlib.pyplot as plt
import numpy as np

import geospiza as gs

TYRES = {"touring": 190e3, "sport": 260e3}  # stiffness in N/m
TIMES = np.arange(0, 1.5, 0.001)


def simulate(spring, compression, rebound, tyre):
    """Drive one corner of a car over a bump. Return the body's acceleration, and the travel."""
    body = wheel = body_speed = wheel_speed = 0.0
    acceleration, travel = [], []
    for time in TIMES:
        road = 0.1 * np.sin(np.pi * min(time / 0.4, 1)) ** 2
        closing = wheel_speed - body_speed
        force = spring * (wheel - body) + (compression if closing > 0 else rebound) * closing
        body_speed += 0.001 * force / 300
        wheel_speed += 0.001 * (TYRES[tyre] * (road - wheel) - force) / 40
        body, wheel = body + 0.001 * body_speed, wheel + 0.001 * wheel_speed
        if abs(wheel - body) > 0.1:
            raise RuntimeError("the suspension hit its stop")
        acceleration.append(force / 300)
        travel.append(1000 * abs(wheel - body))
    return np.array(acceleration), max(travel)


# %%
space = {
    "spring": gs.Real(12_000, 60_000, step=500),
    "compression": gs.Real(200, 8000, log=True),
    "rebound": gs.Real(200, 8000, log=True),
    "tyre": gs.Choice(["touring", "sport"]),
}


def discomfort(x):
    acceleration, travel = simulate(**x)
    rms = np.sqrt(np.mean(acceleration**2))
    return gs.Outcome(rms, constraints=[travel - 70], info={"travel": travel})


today = {"spring": 35_000, "compression": 3000, "rebound": 3000, "tyre": "sport"}
outcome = discomfort(today)
print(f"Today's design: {outcome.value:.3f} m/s2 and {outcome.info['travel']:.1f} mm")

# %%
options = {
    "x0": today,
    "workers": 2,
    "timeout": 60,
    "on_error": "skip",
    "checkpoint": "suspension.db",
    "seed": 1,
}
result = gs.minimize(discomfort, space, max_evals=30, **options)
print(result)

# %%
result = gs.minimize(discomfort, space, max_evals=60, **options)
print(f"{result.fun:.3f} m/s2 and {result.info['travel']:.1f} mm, after {result.nfev} calls")
print(result.x)
print({failure.error for failure in result.failures})

# %%
figure, (left, right) = plt.subplots(1, 2, figsize=(9, 3.5), layout="constrained")
result.plot(left)
for label, x in ("today", today), ("tuned", result.x):
    right.plot(TIMES, simulate(**x)[0], label=label)
right.set(xlabel="seconds", ylabel="body acceleration (m/s²)")
right.legend()
figure.savefig("simulator.png")
