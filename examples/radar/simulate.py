"""Simulated pulse descriptor words: what a radar warning receiver logs for each pulse that it hears."""

from dataclasses import dataclass
from itertools import cycle

import numpy as np

COLUMNS = ["frequency_mhz", "pulse_width_us", "aoa_deg", "amplitude_dbm"]
CLUTTER = -1
CLUTTER_SHARE = 0.05
SHAPES = ("round", "stretched", "ring")

# One standard deviation of the receiver's error on a strong pulse. Pulse width errs by a share of itself.
FREQUENCY_ERROR_MHZ = 2.0
WIDTH_ERROR_SHARE = 0.04
AOA_ERROR_DEG = 2.0
AMPLITUDE_ERROR_DB = 1.5

SENSITIVITY_DBM = -75.0
STRONGEST_DBM = -25.0
WIDTHS_US = (0.1, 100.0)
# Radars crowd into a few bands, and marine radars into a sliver of one: (lowest MHz, highest MHz, share).
BANDS = [(1215, 1400, 0.1), (2700, 3500, 0.25), (5250, 5850, 0.15), (8500, 10500, 0.25), (9370, 9450, 0.25)]


@dataclass(frozen=True)
class Scene:
    pulses: np.ndarray  # (n, 4), in the order of COLUMNS
    emitters: np.ndarray  # (n,) who sent each pulse, or CLUTTER

    @property
    def n_emitters(self) -> int:
        return int(self.emitters.max()) + 1


def simulate(
    seed: int, n_emitters: int | None = None, shape: str = "round", clutter: float = CLUTTER_SHARE
) -> Scene:
    """A quarter of a second of pulses from 5 to 40 emitters. Emitter 0 lies at ±180°.

    `shape` is one of SHAPES, or "mixed" for all of them in turn. `clutter` is a share of all pulses.
    """
    rng = np.random.default_rng(seed)
    n_emitters = n_emitters or int(rng.integers(5, 41))
    bearings = [180.0, *rng.uniform(-180, 180, n_emitters - 1)]
    shapes = cycle(SHAPES if shape == "mixed" else [shape])
    trains = [_pulse_train(rng, bearing, next(shapes)) for bearing in bearings]
    emitters = np.repeat(np.arange(n_emitters), [len(train) for train in trains])

    n_clutter = round(len(emitters) * clutter / (1 - clutter))
    pulses = np.vstack([*trains, _clutter(rng, n_clutter)])
    emitters = np.append(emitters, np.full(n_clutter, CLUTTER))
    arrival = rng.permutation(len(pulses))
    return Scene(pulses[arrival], emitters[arrival])


def _pulse_train(rng: np.random.Generator, bearing: float, shape: str) -> np.ndarray:
    low, high, _ = BANDS[rng.choice(len(BANDS), p=[share for *_, share in BANDS])]
    n = round(0.25 * _log_uniform(rng, 300, 4000))  # pulse rates differ by more than ten to one
    level = rng.uniform(SENSITIVITY_DBM + 5, STRONGEST_DBM)
    # Thermal noise adds to the receiver's own error, up to half as much again on the faintest emitters.
    noise = rng.standard_normal((4, n)) * np.sqrt(1 + 4 * 10 ** ((SENSITIVITY_DBM - level) / 10))
    # The beam sweeps and the path fades, so that amplitude wanders by more than its measurement error.
    fading = rng.uniform(0, 3) * np.sin(np.linspace(0, rng.uniform(2, 12), n) + rng.uniform(0, 2 * np.pi))
    noise[[0, 2]] += _track(rng, shape, n)
    return np.column_stack(
        [
            rng.uniform(low, high) + FREQUENCY_ERROR_MHZ * noise[0],
            _log_uniform(rng, *WIDTHS_US) * np.exp(WIDTH_ERROR_SHARE * noise[1]),
            (bearing + AOA_ERROR_DEG * noise[2] + 180) % 360 - 180,
            level + fading + AMPLITUDE_ERROR_DB * noise[3],
        ]
    )


def _track(rng: np.random.Generator, shape: str, n: int) -> np.ndarray:
    """How far frequency and bearing move from pulse to pulse, in units of their errors."""
    if shape == "stretched":  # a moving emitter, a drifting frequency, or both
        heading = rng.uniform(0, np.pi)
        return np.outer([np.cos(heading), np.sin(heading)], rng.uniform(10, 30) * rng.uniform(-1, 1, n))
    if shape == "ring":  # the two swing a quarter of a turn apart
        phase = rng.uniform(0, 2 * np.pi, n)
        return rng.uniform(6, 12) * np.array([np.cos(phase), np.sin(phase)])
    return np.zeros((2, n))


def _clutter(rng: np.random.Generator, n: int) -> np.ndarray:
    """False alarms and garbled pulses, anywhere in the receiver's range."""
    return np.column_stack(
        [
            rng.uniform(1000, 11000, n),
            _log_uniform(rng, *WIDTHS_US, n),
            rng.uniform(-180, 180, n),
            rng.uniform(SENSITIVITY_DBM, STRONGEST_DBM, n),
        ]
    )


def _log_uniform(rng: np.random.Generator, low: float, high: float, n: int | None = None) -> np.ndarray:
    return np.exp(rng.uniform(np.log(low), np.log(high), n))
