"""How far int8 moves probabilities and calls from full precision.

usage: int8.py MODEL SLIDE...
A slide that states no µm/px is taken to have 0.5.
"""

import sys

import numpy as np

import napari_ibd as ibd

model = ibd.load_model(sys.argv[1])
for path in sys.argv[2:]:
    slide = ibd.open_slide(path, ibd.info(path)["mpp"] or 0.5)
    exact, quick = (ibd.predict(slide, [model], precision=name) for name in ("fp32", "int8"))
    for finding in model.findings:
        both = [result.patches.dropna(subset=f"p_{finding}") for result in (exact, quick)]
        p, q = (table[f"p_{finding}"] for table in both)
        limit, column = exact.rule(finding).threshold, f"{finding}_call"
        print(
            f"{slide.path.name}, {finding}, in {quick.scores[0].made['precision']}: "
            f"largest change {abs(p - q).max():.3f}, mean {abs(p - q).mean():.3f}; "
            f"of {len(p)} patches, {((p > limit) != (q > limit)).sum()} cross the threshold and "
            f"{np.not_equal(*(table['unfamiliar'] for table in both)).sum()} the guard; "
            f"{(exact.sections[column] != quick.sections[column]).sum()} calls change"
        )
