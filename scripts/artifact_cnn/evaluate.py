"""The shipped filter on simulated artifacts and lesions, laid on tissue that it never saw.

usage: evaluate.py DATA
"""

import sys
from pathlib import Path

import marks
import numpy as np
import sources
import tissues
from scene import either, scan

from napari_ibd.tissue.artifacts import find_artifacts
from napari_ibd.tissue.mask import solid, stained
from napari_ibd.tissue.tissue import BLUR, BUBBLE, CLASSES, DUST, EDGE, FOLD, PEN, TISSUE

SCENES = 100


def labelled(rng, unseen, mark, *more):
    """A scene, where the mark changed its tissue, and the artifacts that the filter finds."""
    scene = tissues.cut(rng, unseen[rng.integers(len(unseen))], 1)
    tissues.restain(rng, scene)
    before = scene.density.copy()
    mark(rng, scene, *more)
    changed = (scene.density != before).any(axis=2) & (scene.tissue == 255)
    density = scan(scene.density, rng)
    return scene, changed, find_artifacts(density, solid(stained(density)), sharp=True)


def evaluate(data):
    rng, paths = np.random.default_rng(1), sorted((data / "choc-previews").glob("01_[HI]_*.jpg"))
    unseen = [sources.as_scene(sources.read(path, 2)) for path in paths]
    bubbles, grains = sources.bubbles_and_grains(data)
    print("| On tissue | Left out | Of those, under this name |\n|---|---|---|")
    for name, kind, *mark in [
        ("", PEN, marks.pen),
        ("", BUBBLE, marks.bubble, bubbles),
        ("", EDGE, marks.coverslip_edge),
        ("", DUST, marks.dust, grains),
        ("", FOLD, marks.fold),
        ("", BLUR, marks.blur),
        ("lymphoid tissue, blood, mucin", TISSUE, tissues.lesion),
    ]:
        found = []
        for _ in range(SCENES):
            scene, changed, parts = labelled(rng, unseen, *mark)
            found.extend(parts.artifacts[changed & (scene.allowed == either(kind))])
        found = np.array(found)
        named = "" if kind == TISSUE else f"{(found[found > 0] == kind).mean():.0%}"
        print(f"| {name or CLASSES[kind]} | {(found > 0).mean():.1%} | {named} |")


if __name__ == "__main__":
    evaluate(*map(Path, sys.argv[1:]))
