"""Follow simulated radar emitters from frame to frame, so that each keeps its number."""

import argparse
from collections.abc import Iterator

import numpy as np
import simulate
from separate import preparation
from simulate import CLUTTER, Scene

from kentroid import KMeans

TRIM = simulate.CLUTTER_SHARE
FRAMES, EMITTERS = 50, 6
APPEARS, VANISHES = 20, 35  # the frames in which the last emitter is first heard, and the first no longer


def frames(seed: int) -> Iterator[Scene]:
    """Frequency and bearing drift by about one measurement error a frame."""
    rng = np.random.default_rng(seed)
    first = simulate.simulate(seed, EMITTERS)
    drift = rng.uniform(-1, 1, (EMITTERS + 1, 4)) * [
        simulate.FREQUENCY_ERROR_MHZ,
        0,
        simulate.AOA_ERROR_DEG,
        0,
    ]
    for frame in range(FRAMES):
        silent = [EMITTERS - 1] * (frame < APPEARS) + [0] * (frame >= VANISHES)
        pulses = np.flatnonzero(~np.isin(first.emitters, [*silent, CLUTTER]))
        pulses = rng.choice(pulses, len(pulses) // 2, replace=False)
        clutter = rng.choice(
            np.flatnonzero(first.emitters == CLUTTER), int(TRIM * len(pulses)), replace=False
        )
        heard = np.append(pulses, clutter)
        yield Scene(first.pulses[heard] + frame * drift[first.emitters[heard]], first.emitters[heard])


def track(seed: int) -> Iterator[tuple[Scene, KMeans]]:
    prepare, start = None, "k-means++"
    for scene in frames(seed):
        prepare = prepare or preparation().fit(scene.pulses)  # the frames must share their units
        model = KMeans("auto", init=start, trim=TRIM, random_state=0).fit(prepare.transform(scene.pulses))
        start = model.model_  # the record alone, so that the earlier frames can be freed
        yield scene, model


def numbers_of_emitters(scene: Scene, model: KMeans) -> dict[int, int]:
    """The lasting number that most of each emitter's pulses have, or -1."""
    ids = np.append(model.cluster_ids_, -1)[model.labels_]
    emitters = np.setdiff1d(scene.emitters, CLUTTER).tolist()
    return {
        emitter: int(np.bincount(ids[scene.emitters == emitter] + 1).argmax()) - 1 for emitter in emitters
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0, help="which scene to simulate")
    known, present, switches = {}, None, 0
    for frame, (scene, model) in enumerate(track(parser.parse_args().seed)):
        now = set(model.cluster_ids_.tolist())
        for event, numbers in (("appears", now - (present or now)), ("vanishes", (present or now) - now)):
            for number in numbers:
                print(f"frame {frame}: cluster {number} {event}")
        numbers = {emitter: n for emitter, n in numbers_of_emitters(scene, model).items() if n >= 0}
        switches += sum(known.get(emitter, number) != number for emitter, number in numbers.items())
        known, present = known | numbers, now
    print(f"{switches} identity switches in {FRAMES} frames")


if __name__ == "__main__":
    main()
