"""The twelve tasks that the default may be tuned on. All their data are simulated."""

import math

import numpy as np

from costly_tasks.task import Choice, Integer, Real, Task, generator, integrate, measured, rms
from geospiza import Outcome


def _cases(contact, onset, recovery, seeded):
    def rates(susceptible, exposed, infectious):
        infected = contact * susceptible * infectious / 10_000
        return -infected, infected - onset * exposed, onset * exposed - recovery * infectious

    return np.sqrt(np.abs(integrate(rates, [10_000 - seeded, 0, seeded], 1.0, 60)[1::2, 2]))


CASES = measured(_cases(0.92, 0.21, 0.27, 14), 0.5, seed=1)


def epidemic(contact, onset, recovery, seeded):
    """Fit an SEIR model to the square roots of counts of cases: a narrow, curved valley."""
    return float(np.sum((_cases(contact, onset, recovery, seeded) - CASES) ** 2))


def _ringing(amplitude, decay, frequency, phase, offset):
    t = np.linspace(0, 3, 90)
    return offset + amplitude * np.exp(-decay * t) * np.cos(2 * np.pi * frequency * t + phase)


RINGING = measured(_ringing(3.4, 0.45, 1.83, -1.9, 0.55), 0.12, seed=2)


def ringdown(amplitude, decay, frequency, phase, offset):
    """Fit a damped oscillation, which has a minimum at each side lobe of its frequency."""
    return rms(_ringing(amplitude, decay, frequency, phase, offset) - RINGING)


def _indoors(walls, air, coupling, leak, conduction, aperture):
    """Return the hourly temperature of a room, modelled as two heat capacities (kWh/K, kW/K)."""
    inside, wall, temperatures = 19.0, 16.0, []
    for hour in range(120):
        outside = 4 + 5 * math.sin((hour - 9) * math.pi / 12) + 3 * math.sin(hour / 17)
        sun = max(0.0, 0.4 * math.sin((hour - 6) * math.pi / 12))
        heat = (4.0 if 6 <= hour % 24 < 21 and hour % 53 > 9 else 0.0) + aperture * sun
        # An implicit step for each node is stable however small its capacity.
        inside = (air * inside + heat + coupling * wall + leak * outside) / (air + coupling + leak)
        inflow = coupling * inside + conduction * outside
        wall = (walls * wall + inflow) / (walls + coupling + conduction)
        temperatures.append(inside)
    return np.array(temperatures)


INDOORS = measured(_indoors(22, 1.1, 1.3, 0.035, 0.17, 2.2), 0.1, seed=3)


def building(walls, air, coupling, leak, conduction, aperture):
    """Fit a room's thermal model, in which some parameters matter far more than others."""
    error = _indoors(walls, air, coupling, leak, conduction, aperture) - INDOORS
    return float(np.mean(error**2))


def pid(gain, integral_time, derivative_time):
    """Tune a saturating valve on a delayed process, for absolute error and travel: kinked."""
    step, first, output, last, integral, cost = 0.25, 0.0, 0.0, 0.0, 0.0, 0.0
    valve = [0.0] * 5
    for tick in range(240):
        error = 1 - output
        wanted = gain * (
            error + integral / integral_time - derivative_time * (output - last) / step
        )
        opened = min(max(wanted, -0.5), 2.0)
        if opened == wanted:
            integral += step * error
        cost += step * abs(error) + 0.15 * abs(opened - valve[-1])
        valve.append(opened)
        load = -0.6 if tick >= 120 else 0.0
        first += step * (1.4 * (valve[-6] + load) - first) / 6
        last, output = output, output + step * (first - output) / 2
    return cost


def _regression_table():
    random = generator(4)
    x = random.standard_normal((140, 3))
    y = np.sin(1.5 * x[:, 0]) + 0.5 * x[:, 1] * x[:, 0] + 0.4 * np.abs(x[:, 2])
    raw = x * [1.0, 4.0, 0.5]
    scaled = {"none": raw, "standard": x, "rank": x.argsort(0).argsort(0) / 40}
    distances = {how: np.linalg.norm(z[:, None] - z[:60], axis=2) for how, z in scaled.items()}
    return distances, measured(y, 0.15, seed=5)


DISTANCES, RESPONSES = _regression_table()
KERNELS = {
    "gaussian": lambda r: np.exp(-(r**2)),
    "laplace": lambda r: np.exp(-r),
    "cauchy": lambda r: 1 / (1 + r**2),
    "triangle": lambda r: np.maximum(1 - r / 3, 0),
}


def kernel_ridge(kernel, scaling, width, ridge, centres):
    """Choose the settings of a ridge regression on radial features, by its validation error."""
    features = KERNELS[kernel](DISTANCES[scaling][:, :centres] / width)
    train, validation = features[:80], features[80:]
    weights = np.linalg.solve(train.T @ train + ridge * np.eye(centres), train.T @ RESPONSES[:80])
    return rms(validation @ weights - RESPONSES[80:])


def _classification_table():
    random = generator(6)
    mixing = random.standard_normal((12, 12)) * np.geomspace(1, 0.03, 12)[:, None]
    hidden = random.standard_normal((260, 12))
    labels = np.sign(hidden @ np.geomspace(1, 0.3, 12) + 0.5 * random.standard_normal(260))
    return hidden @ mixing * labels[:, None]


SIGNED_ROWS = _classification_table()
SCHEDULES = {
    "constant": lambda done: 1.0,
    "cosine": lambda done: (1 + math.cos(math.pi * done)) / 2,
    "steps": lambda done: 0.3 ** int(3 * done),
}


def training(method, schedule, rate, momentum, decay, warm_up):
    """Choose how to train a logistic regression in 30 steps, by its validation loss."""
    train, validation = SIGNED_ROWS[:100], SIGNED_ROWS[100:]
    weights, velocity, squares = np.zeros((3, 12))
    for step in range(30):
        gradient = decay * weights - (1 - np.tanh(train @ weights / 2)) @ train / 200
        velocity = momentum * velocity + gradient
        move = gradient + momentum * velocity if method == "nesterov" else velocity
        if method == "adam":
            squares = 0.95 * squares + 0.05 * gradient**2
            corrections = (1 - momentum ** (step + 1)) / (1 - 0.95 ** (step + 1)) ** 0.5
            move = (1 - momentum) / corrections * velocity / (np.sqrt(squares) + 1e-8)
        share = min(1, (step + 1) / (warm_up + 1)) * SCHEDULES[schedule](step / 30)
        weights = weights - rate * share * move
    return float(np.mean(np.logaddexp(0, -validation @ weights)))


def _weather():
    random, hour = generator(7), np.arange(168)
    sun = np.maximum(np.sin((hour - 6) * np.pi / 12), 0) * random.uniform(0.3, 1, 7).repeat(24)
    wind = np.convolve(random.weibull(2, 175), np.ones(8) / 8, "valid") ** 3
    load = 22 + 10 * np.sin((hour - 13) * np.pi / 12) + 3 * random.standard_normal(168)
    return np.column_stack([sun, np.minimum(wind, 1.5), load]).tolist()


WEATHER = _weather()
# A battery's weekly cost a kWh, its efficiency, and the share of it that can be used in an hour.
BATTERIES = {"lead": (0.55, 0.75, 0.12), "lithium": (0.8, 0.94, 0.6), "flow": (0.7, 0.7, 0.25)}


def microgrid(panels, tilt, turbines, chemistry, capacity, diesel, start, band):
    """Size and dispatch an island's supply for its weekly cost, which has many small jumps."""
    price, efficiency, rate = BATTERIES[chemistry]
    solar = 0.4 * panels * math.cos(math.radians(tilt - 52))
    cost = 1.6 * panels + 85 * turbines**1.15 + price * capacity + 6 * diesel
    charge, running = 0.3 * capacity, False
    for sun, wind, load in WEATHER:
        was_running = running
        running = charge < (start + band * running) * capacity
        cost += running * (0.33 * diesel + 6 * (not was_running))
        surplus = solar * sun + 5 * turbines * wind + running * diesel - load
        if surplus > 0:
            charge = min(charge + efficiency * min(surplus, rate * capacity), capacity)
        else:
            drawn = min(-surplus, rate * capacity, charge)
            charge -= drawn
            cost += 1.5 * (-surplus - drawn)
    return cost + 0.33 * (0.3 * capacity - charge)


def welded_beam(weld, length, height, width):
    """The cost of a welded beam (Ragsdell and Phillips 1976, in the form of Coello 2000)."""
    direct = 6000 / (math.sqrt(2) * weld * length)
    radius = math.hypot(length, weld + height) / 2
    inertia = 2 * math.sqrt(2) * weld * length * (length**2 / 12 + (weld + height) ** 2 / 4)
    torsion = 6000 * (14 + length / 2) * radius / inertia
    shear = math.sqrt(direct**2 + direct * torsion * length / radius + torsion**2)
    stress = 504_000 / (width * height**2)
    sag = 2.1952 / (width * height**3)
    buckling = 102_372.4 * (1 - 0.0282346 * height) * height * width**3
    cost = 1.10471 * weld**2 * length + 0.04811 * height * width * (14 + length)
    limits = [shear / 13_600 - 1, stress / 30_000 - 1, sag / 0.25 - 1, 1 - buckling / 6000]
    return Outcome(cost, [*limits, weld - width])


def spring(wire, coil, turns):
    """The weight of a coil spring (Belegundu 1982; Arora 1989). Few points are feasible."""
    deflection = coil**3 * turns / (71_785 * wire**4)
    shear = (4 * coil**2 - wire * coil) / (12_566 * wire**3 * (coil - wire)) + 1 / (5108 * wire**2)
    surge = 140.45 * wire / (coil**2 * turns)
    limits = [1 - deflection, shear - 1, 1 - surge, (wire + coil) / 1.5 - 1]
    return Outcome((turns + 2) * coil * wire**2, limits)


def heat_sink(height, thickness, gap, length, speed):
    """The grams of a finned heat sink (mm, m/s) that cools 90 W with a small fan."""
    height, thickness, gap, length = (mm / 1000 for mm in (height, thickness, gap, length))
    fins, diameter = 0.08 / (thickness + gap), 2 * gap * height / (gap + height)
    reynolds = speed * diameter / 1.6e-5
    nusselt = (7.54**3 + 1.85**3 * 0.7 * reynolds * diameter / length) ** (1 / 3)
    transfer = nusselt * 0.027 / diameter
    reach = height * math.sqrt(2 * transfer / (200 * thickness))
    conductance = transfer * fins * length * (2 * height * math.tanh(reach) / reach + gap)
    flow = speed * fins * gap * height
    rise = 90 / (1170 * flow * -math.expm1(-conductance / (1170 * flow)))
    drop = (96 / reynolds * length / diameter + 1.2) * 0.58 * speed**2
    mass = 2.7e6 * length * (fins * thickness * height + 0.08 * 0.003)
    return Outcome(mass, [rise / 22 - 1, drop * flow / 0.15 - 1, height / thickness / 55 - 1])


def disc_brake(inner, outer, force, surfaces):
    """A disc brake's mass and stopping time (Osyczka and Kundu 1995; Ray and Liew 2002)."""
    # The radii can cross, where the area is negative; the first limit rules that out.
    area = (outer - inner) * (outer + inner)
    arm = (outer**2 + outer * inner + inner**2) / (outer + inner)
    loaded = max(area, 100.0)
    limits = [
        1 - (outer - inner) / 20,
        force / (3.14 * loaded) / 0.4 - 1,
        2.22e-3 * force * arm / loaded - 1,
    ]
    return Outcome((4.9e-5 * area * (surfaces - 1), 9.82e6 / (force * surfaces * arm)), limits)


def suspension(stiffness, damping, tyre):
    """A quarter car's acceleration, travel and change of tyre load on a random road."""
    s = 2j * np.pi * np.linspace(0.2, 20, 200)
    strut = stiffness + damping * s
    follows = strut / (320 * s**2 + strut)
    wheel = tyre / (40 * s**2 + tyre + strut * (1 - follows))
    responses = s**2 * follows * wheel, (1 - follows) * wheel, tyre * (1 - wheel)
    return tuple(rms(np.abs(0.1 * response / s)) for response in responses)


TASKS = [
    Task(
        "reals",
        epidemic,
        {
            "contact": Real(0.2, 1.3),
            "onset": Real(0.1, 0.8),
            "recovery": Real(0.05, 0.5, log=True),
            "seeded": Real(0.5, 50, log=True),
        },
        best=7.44249242,
        typical=10500,
    ),
    Task(
        "reals",
        ringdown,
        {
            "amplitude": Real(0.5, 5),
            "decay": Real(0.2, 4, log=True),
            "frequency": Real(0.4, 2.4),
            "phase": Real(-math.pi, math.pi),
            "offset": Real(-1, 1),
        },
        best=0.119355694,
        typical=1.84,
    ),
    Task(
        "reals",
        building,
        {
            "walls": Real(2, 50, log=True),
            "air": Real(0.5, 10, log=True),
            "coupling": Real(0.1, 3, log=True),
            "leak": Real(0.01, 0.5, log=True),
            "conduction": Real(0.01, 0.5, log=True),
            "aperture": Real(0, 10),
        },
        best=0.00979781825,
        typical=25.7,
    ),
    Task(
        "reals",
        pid,
        {
            "gain": Real(0.05, 8, log=True),
            "integral_time": Real(2, 100, log=True),
            "derivative_time": Real(0, 5),
        },
        best=5.78492487,
        typical=23.5,
    ),
    Task(
        "mixes",
        kernel_ridge,
        {
            "kernel": Choice(KERNELS),
            "scaling": Choice(DISTANCES),
            "width": Real(0.3, 100, log=True),
            "ridge": Real(1e-7, 10, log=True),
            "centres": Integer(4, 60, log=True),
        },
        best=0.226417317,
        typical=0.784,
    ),
    Task(
        "mixes",
        training,
        {
            "method": Choice(["momentum", "nesterov", "adam"]),
            "schedule": Choice(SCHEDULES),
            "rate": Real(1e-3, 10, log=True),
            "momentum": Real(0, 0.99),
            "decay": Real(1e-6, 0.1, log=True),
            "warm_up": Integer(0, 15),
        },
        best=0.300008698,
        typical=0.59,
    ),
    Task(
        "mixes",
        microgrid,
        {
            "panels": Integer(10, 500, log=True),
            "tilt": Real(0, 70),
            "turbines": Integer(0, 10),
            "chemistry": Choice(BATTERIES),
            "capacity": Real(20, 2000, log=True),
            "diesel": Real(5, 60),
            "start": Real(0.02, 0.6),
            "band": Real(0, 0.4),
        },
        best=797.690883,
        typical=1740,
    ),
    Task(
        "constraints",
        welded_beam,
        {
            "weld": Real(0.125, 2),
            "length": Real(0.1, 10),
            "height": Real(0.1, 10),
            "width": Real(0.1, 2),
        },
        best=1.72485237,
        typical=12.7,
    ),
    Task(
        "constraints",
        spring,
        {"wire": Real(0.05, 0.2), "coil": Real(0.25, 1.3), "turns": Real(2, 15)},
        best=0.0126652328,
        typical=0.0696,
    ),
    Task(
        "constraints",
        heat_sink,
        {
            "height": Real(10, 80),
            "thickness": Real(0.15, 2, log=True),
            "gap": Real(0.6, 6, log=True),
            "length": Real(10, 120),
            "speed": Real(1, 8),
        },
        best=89.1391697,
        typical=440,
    ),
    Task(
        "fronts",
        disc_brake,
        {
            "inner": Real(55, 80),
            "outer": Real(75, 110),
            "force": Real(1000, 3000),
            "surfaces": Integer(2, 11),
        },
        best=-1.08441,
        extent=((0.1274, 2.793), (2.071, 16.65)),
    ),
    Task(
        "fronts",
        suspension,
        {
            "stiffness": Real(8e3, 8e4, log=True),
            "damping": Real(200, 6000, log=True),
            "tyre": Real(1.2e5, 3e5),
        },
        best=-1.16805,
        extent=((0.3587, 1.426), (0.002737, 0.01014), (244.3, 537.3)),
    ),
]
