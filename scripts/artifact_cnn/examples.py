"""Training examples: real or drawn tissue, restained, with artifacts laid on it."""

import marks
import numpy as np
import sources
import tissues
from scene import between


def scenes(data, rng):
    """Without end."""
    # Each source with its share of the examples, and the most that it is magnified.
    pools, shares, zooms = zip(
        (sources.gut(data), 0.18, 1.25),
        (list(sources.previews(data)), 0.16, 1.25),
        (list(sources.gastric(data)), 0.12, 1.25),
        (list(sources.inked(data)), 0.27, 3.2),
        (list(sources.tiles(data)), 0.05, 1.1),
        (list(sources.synthetic()), 0.06, 1.25),
        ([], 0.16, None),
        strict=True,
    )
    bubbles, grains = sources.bubbles_and_grains(data)
    while True:
        chosen = rng.choice(len(pools), p=shares)
        if pool := pools[chosen]:
            zoom = between(rng, 0.7, zooms[chosen] if rng.random() < 0.6 else 1.1)
            scene = tissues.cut(rng, pool[rng.integers(len(pool))], zoom)
            _vary(rng, scene)
        else:
            scene = tissues.phantom(rng)
        _spoil(rng, scene, bubbles, grains)
        yield scene


def _vary(rng, scene):
    tissues.restain(rng, scene)
    for _ in range(rng.poisson(0.7)):
        tissues.lesion(rng, scene)
    for mark, chance in [(marks.fold, 0.3), (marks.blur, 0.14)]:
        if rng.random() < chance:
            mark(rng, scene)


def _spoil(rng, scene, bubbles, grains):
    for mark, count, *more in [
        (marks.shading, 0.2),
        (marks.dust, 0.5, grains),
        (marks.bubble, 0.16, bubbles),
        (marks.coverslip_edge, 0.16),
        (marks.pen, 0.38),
    ]:
        for _ in range(rng.poisson(count)):
            mark(rng, scene, *more)


def examples(data, count, seed):
    """Inputs, allowed classes and shares of tissue, as three arrays."""
    rng = np.random.default_rng(seed)
    made = (scene.example(rng) for scene in scenes(data, rng))
    layout = np.dtype([("", part.dtype, part.shape) for part in next(made)])
    table = np.fromiter(made, layout, count)
    return [table[name] for name in layout.names]
