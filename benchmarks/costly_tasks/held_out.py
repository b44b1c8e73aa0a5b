"""The twelve tasks that are held out: tune nothing on them. All their data are simulated."""

import math

import numpy as np

from costly_tasks.task import Choice, Integer, Real, Task, generator, integrate, measured, rms
from geospiza import Outcome

SAMPLED_HOURS = np.array([0.25, 0.5, 0.75, 1, 1.5, 2, 3, 4, 6, 8, 12, 16, 24, 36, 48])


def _log_plasma(absorption, clearance, central, exchange, peripheral):
    """Return the log of the concentration after 100 mg by mouth, in two compartments."""
    out, there, back = clearance / central, exchange / central, exchange / peripheral
    total = out + there + back
    fast = (total + math.sqrt(total**2 - 4 * out * back)) / 2
    # A rate that equals another would divide by zero, and a billionth more changes nothing.
    a, b, c = absorption * (1 + 1e-9), fast, out * back / fast
    amount = sum(
        (back - p) / ((q - p) * (r - p)) * np.exp(-p * SAMPLED_HOURS)
        for p, q, r in [(a, b, c), (b, c, a), (c, a, b)]
    )
    return np.log(100 * absorption / central * amount + 0.01)


PLASMA = measured(_log_plasma(1.9, 3.1, 14, 9, 75), 0.06, seed=11)


def drug(absorption, clearance, central, exchange, peripheral):
    """Fit a pharmacokinetic model to a dose's concentrations: a long, smooth valley."""
    error = _log_plasma(absorption, clearance, central, exchange, peripheral) - PLASMA
    return float(np.sum(error**2))


def _log_populations(birth, predation, death, conversion):
    def rates(prey, hunters):
        return birth - predation * math.exp(hunters), conversion * math.exp(prey) - death

    return integrate(rates, [math.log(30), math.log(6)], 0.2, 90)[4::5]


POPULATIONS = measured(_log_populations(0.52, 0.031, 1.05, 0.022), 0.15, seed=12)


def predators(birth, predation, death, conversion):
    """Fit Lotka and Volterra's model to two cycles of counts: a minimum for each wrong period."""
    return rms(_log_populations(birth, predation, death, conversion) - POPULATIONS)


RAIN = (generator(13).exponential(11, 240) * (generator(14).random_sample(240) < 0.35)).tolist()


def _runoff(capacity, shape, evaporation, percolation, quick, slow):
    soil, upper, lower, flows = 40.0, 0.0, 20.0, []
    for rain in RAIN:
        recharge = rain * min(soil / capacity, 1.0) ** shape
        soil += rain - recharge - evaporation * min(soil / (0.7 * capacity), 1.0)
        sinking = min(percolation, upper + recharge)
        upper, lower = upper + recharge - sinking, lower + sinking
        flows.append(quick * upper + slow * lower)
        upper, lower = (1 - quick) * upper, (1 - slow) * lower
    return np.array(flows)


RUNOFF = _runoff(110, 3.1, 1.8, 1.2, 0.42, 0.025) * measured(np.ones(240), 0.08, seed=15)


def catchment(capacity, shape, evaporation, percolation, quick, slow):
    """Fit a river model after HBV (Bergström 1976), whose thresholds leave kinks, by 1 - NSE."""
    error = _runoff(capacity, shape, evaporation, percolation, quick, slow) - RUNOFF
    return float(np.mean(error**2) / RUNOFF.var())


def crane(position_gain, speed_gain, swing_gain):
    """Tune a gantry crane's feedback, for a quadratic cost of moving a hanging load 3 m."""
    step, position, speed, angle, spin, drive, cost = 0.05, -3.0, 0.0, 0.0, 0.0, 0.0, 0.0
    for _ in range(300):
        wanted = swing_gain * angle - position_gain * position - speed_gain * speed
        drive += step * (3 * math.tanh(wanted / 3) - drive) / 0.3
        speed += step * drive
        spin -= step * (9.81 * math.sin(angle) + drive * math.cos(angle)) / 4
        position, angle = position + step * speed, angle + step * spin
        cost += step * ((position + 4 * math.sin(angle)) ** 2 + 150 * angle**2 + 0.5 * drive**2)
    return cost


def _sales():
    random, month = generator(16), np.arange(144)
    level = 100 + np.cumsum(0.9 + 1.2 * np.sin(month / 19) + 1.5 * random.standard_normal(144))
    season = 1 + 0.2 * np.sin(month * np.pi / 6 + month / 150) + 0.1 * (month % 12 == 11)
    spikes = 1 + 0.35 * (random.random_sample(144) < 0.05)
    return (level * season * spikes * measured(np.ones(144), 0.02, seed=17)).tolist()


SALES = _sales()


def forecast(season, level_rate, trend_rate, season_rate, clip, horizon):
    """Choose the settings of Holt and Winters's smoothing, by its error three months ahead.

    Errors are clipped at `clip` times the level, and the trend is followed for `horizon` months.
    """
    level, trend, cost = sum(SALES[:12]) / 12, 0.0, 0.0
    effects = [(sale - level) * (season != "none") for sale in SALES[:12]]
    first = level
    for month in range(12, len(SALES) - 3):
        size = max(level, 1.0) / first if season == "multiplicative" else 1.0
        error = SALES[month] - level - trend - size * effects[month % 12]
        error = min(max(error, -clip * abs(level)), clip * abs(level))
        level += trend + level_rate * error
        trend = trend * (1 - 1 / horizon) + trend_rate * level_rate * error
        if season != "none":
            effects[month % 12] += season_rate * (1 - level_rate) * error / size
        cost += abs(level + 3 * trend + size * effects[(month + 3) % 12] - SALES[month + 3])
    return cost / (len(SALES) - 15)


def _pulses():
    t = np.arange(300)
    peaks = [(1.0, 50, 7), (0.6, 120, 4), (1.3, 190, 12), (0.8, 250, 5)]
    clean = sum(height * np.exp(-(((t - at) / width) ** 2)) for height, at, width in peaks)
    spikes = 1.5 * (generator(18).random_sample(300) < 0.03)
    return clean, measured(clean + spikes + 0.15 * np.sin(1.1 * t), 0.08, seed=19)


PULSES, RECORDING = _pulses()
WINDOWS = {"box": np.ones, "bartlett": np.bartlett, "hamming": np.hamming, "blackman": np.blackman}


def denoising(window, reach, cutoff, median_reach):
    """Choose a median filter and a windowed low-pass filter to recover recorded pulses."""
    padded = np.pad(RECORDING, median_reach, "edge")
    spans = np.lib.stride_tricks.sliding_window_view(padded, 2 * median_reach + 1)
    taps = np.sinc(2 * cutoff * np.arange(-reach, reach + 1)) * WINDOWS[window](2 * reach + 1)
    return rms(np.convolve(np.sort(spans)[:, median_reach], taps / taps.sum(), "same") - PULSES)


# A policy's hourly cost a machine, the share of time that a machine works, and its variability.
UPKEEP = {"reactive": (0.0, 0.82, 1.6), "planned": (2.0, 0.92, 0.7), "monitored": (6.0, 0.96, 0.5)}
# A station's hours a part, its hours to set up for a batch, and a machine's hourly cost.
STATIONS = [(0.11, 0.5, 14), (0.42, 0.3, 6), (0.07, 1.2, 30), (0.2, 0.2, 18)]


def factory(upkeep, batch, **stations):
    """Choose four stations' machines and speeds, for the hourly cost of making 12 parts an hour.

    Queues follow the approximation of Sakasegawa (1977). Work beyond 95% of capacity is bought in.
    """
    upkeep_cost, uptime, variability = UPKEEP[upkeep]
    cost, arrivals = 0.0, 1.0
    for at, (hours, setup, price) in enumerate(STATIONS, 1):
        machines, speed = stations[f"machines_{at}"], stations[f"speed_{at}"]
        service = (setup + batch * hours / speed) / uptime
        demand = 12 / batch * service / machines
        use = min(demand, 0.95)
        queue = use ** (math.sqrt(2 * machines + 2) - 1) / (machines * (1 - use))
        stay = service * (1 + queue * (arrivals + variability) / 2)
        cost += machines * (price * (0.7 + 0.3 * speed**3) + upkeep_cost)
        cost += 0.12 * 12 * stay + 12 * 40 * (1 - use / demand)
        arrivals = 1 + (1 - use**2) * (arrivals - 1) + use**2 * (variability - 1) / machines**0.5
    return cost


def column(diameter, thickness):
    """The cost of a tubular column that must neither yield nor buckle (Rao 2009)."""
    stress = 2500 / (math.pi * diameter * thickness)
    buckling = math.pi**2 * 0.85e6 * (diameter**2 + thickness**2) / (8 * 250**2)
    cost = 9.82 * diameter * thickness + 2 * diameter
    return Outcome(cost, [stress / 500 - 1, stress / buckling - 1])


def wing(aspect, area, speed, weight):
    """A wing's drag, if it lifts its weight and lands slowly (after Hoburg and Abbeel 2014)."""
    pressure = 1.23 * speed**2 / 2
    friction = 0.074 / (1.23 * speed * math.sqrt(area / aspect) / 1.78e-5) ** 0.2
    induced = (weight / (pressure * area)) ** 2 / (math.pi * aspect * 0.95)
    drag = pressure * area * (0.031 / area + 1.2 * 2.05 * friction + induced)
    spar = 8.71e-5 * 3.8 * aspect**1.5 * math.sqrt(4940 * weight * area) / 0.12
    landing_lift = 1.23 * 22**2 / 2 * area * 1.5
    return Outcome(drag, [(4940 + 45.24 * area + spar) / weight - 1, weight / landing_lift - 1])


def batch_reactor(first, second, third, hours, catalyst):
    """The cost a unit of B from A → B → C at three temperatures, with little A or C left."""
    a, b = 1.0, 0.0
    for kelvin in (first, second, third):
        forms = catalyst**0.7 * 0.9 * math.exp(4500 * (1 / 340 - 1 / kelvin))
        decays = (0.5 + 0.5 * catalyst) * 0.045 * math.exp(9000 * (1 / 340 - 1 / kelvin))
        left, kept = math.exp(-forms * hours / 3), math.exp(-decays * hours / 3)
        a, b = a * left, b * kept + a * forms * (kept - left) / (forms - decays)
    heating = 0.004 * (first + second + third - 900) + 0.0004 * (second - first) ** 2
    cost = (3 + 0.5 * hours + 1.2 * catalyst + heating) / (b + 0.05)
    release = catalyst**0.7 * 0.9 * math.exp(4500 * (1 / 340 - 1 / first))
    return Outcome(cost, [a / 0.06 - 1, (1 - a - b) / 0.09 - 1, release / 0.7 - 1])


def truss(left, right, height):
    """A two-bar truss's volume and greatest stress (Palli and others 1998; Deb 2001)."""
    long, short = math.hypot(4, height), math.hypot(1, height)
    stress = max(20 * long / (height * left), 80 * short / (height * right))
    return Outcome((left * long + right * short, stress), [stress / 1e5 - 1])


def stirred_tank(kelvin, residence, excess):
    """A stirred reactor's unconverted feed, waste and running cost, for A + B → P and P + B → W."""
    main = 0.5 * math.exp(5000 * (1 / 350 - 1 / kelvin)) * excess * residence
    side = 0.03 * math.exp(8000 * (1 / 350 - 1 / kelvin)) * excess**2 * residence
    unconverted = 1 / (1 + main)
    cost = residence**0.6 + 0.8 * excess + ((kelvin - 300) / 50) ** 2
    return unconverted, (1 - unconverted) * side / (1 + side), cost


TASKS = [
    Task(
        "reals",
        drug,
        {
            "absorption": Real(0.1, 5, log=True),
            "clearance": Real(1, 50, log=True),
            "central": Real(5, 200, log=True),
            "exchange": Real(0.3, 30, log=True),
            "peripheral": Real(5, 200, log=True),
        },
        best=0.0359775161,
        typical=36.9,
    ),
    Task(
        "reals",
        predators,
        {
            "birth": Real(0.3, 1.3),
            "predation": Real(0.015, 0.1),
            "death": Real(0.3, 1.3),
            "conversion": Real(0.012, 0.06),
        },
        best=0.162493541,
        typical=1.29,
    ),
    Task(
        "reals",
        catchment,
        {
            "capacity": Real(50, 500),
            "shape": Real(0.5, 5, log=True),
            "evaporation": Real(1, 5),
            "percolation": Real(0.1, 6),
            "quick": Real(0.05, 0.6),
            "slow": Real(0.001, 0.1, log=True),
        },
        best=0.00869034329,
        typical=0.836,
    ),
    Task(
        "reals",
        crane,
        {
            "position_gain": Real(0.05, 6, log=True),
            "speed_gain": Real(0.2, 12, log=True),
            "swing_gain": Real(0, 70),
        },
        best=21.5814916,
        typical=161,
    ),
    Task(
        "mixes",
        forecast,
        {
            "season": Choice(["none", "additive", "multiplicative"]),
            "level_rate": Real(0.01, 1),
            "trend_rate": Real(1e-3, 1, log=True),
            "season_rate": Real(0.01, 1, log=True),
            "clip": Real(0.01, 1, log=True),
            "horizon": Integer(1, 100, log=True),
        },
        best=12.4006936,
        typical=35.4,
    ),
    Task(
        "mixes",
        denoising,
        {
            "window": Choice(WINDOWS),
            "reach": Integer(2, 60, log=True),
            "cutoff": Real(0.005, 0.4, log=True),
            "median_reach": Integer(0, 8),
        },
        best=0.050587153,
        typical=0.0848,
    ),
    Task(
        "mixes",
        factory,
        {
            "upkeep": Choice(UPKEEP),
            "batch": Integer(1, 100, log=True),
            **{f"machines_{at}": Integer(1, 10) for at in range(1, 5)},
            **{f"speed_{at}": Real(0.5, 2.2) for at in range(1, 5)},
        },
        best=269.673875,
        typical=1170,
    ),
    Task(
        "constraints",
        column,
        {"diameter": Real(2, 14), "thickness": Real(0.2, 0.8)},
        best=26.5313279,
        typical=61.3,
    ),
    Task(
        "constraints",
        wing,
        {
            "aspect": Real(4, 20),
            "area": Real(8, 40),
            "speed": Real(25, 80),
            "weight": Real(5500, 12_000),
        },
        best=303.074773,
        typical=548,
    ),
    Task(
        "constraints",
        batch_reactor,
        {
            "first": Real(320, 390),
            "second": Real(320, 390),
            "third": Real(320, 390),
            "hours": Real(1, 12),
            "catalyst": Real(0.1, 2, log=True),
        },
        best=7.01206584,
        typical=8.29,
    ),
    Task(
        "fronts",
        truss,
        {"left": Real(1e-5, 0.01), "right": Real(1e-5, 0.01), "height": Real(1, 3)},
        best=-1.06605,
        extent=((0.004012, 0.05139), (8433.0, 99990.0)),
    ),
    Task(
        "fronts",
        stirred_tank,
        {
            "kelvin": Real(310, 400),
            "residence": Real(0.2, 20, log=True),
            "excess": Real(1, 4),
        },
        best=-1.04552,
        extent=((0.004174, 0.9844), (4.895e-06, 0.9899), (1.221, 13.23)),
    ),
]
