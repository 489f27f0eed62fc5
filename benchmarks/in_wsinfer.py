"""What `wsinfer run --config --model-path` does, in WSInfer's own environment.

usage: in_wsinfer.py SLIDES MODEL...
Each model's results go into its folder. The command itself needs the internet to list its zoo.
"""

import json
import sys
from pathlib import Path

from wsinfer.modellib.models import LocalModelTorchScript
from wsinfer.modellib.run_inference import run_inference
from wsinfer.patchlib import segment_and_patch_directory_of_slides
from wsinfer.write_geojson import make_geojson
from wsinfer_zoo.client import ModelConfiguration

slides, *folders = map(Path, sys.argv[1:])
for folder in folders:
    config = ModelConfiguration.from_dict(json.loads((folder / "config.json").read_bytes()))
    model = LocalModelTorchScript(config, str(folder / "torchscript_model.pt"))
    size, mpp = config.patch_size_pixels, config.spacing_um_px
    segment_and_patch_directory_of_slides(slides, folder, size, mpp)
    run_inference(slides, folder, model, batch_size=7)
    (folder / "model-outputs-geojson").mkdir()
    for table in folder.glob("model-outputs-csv/*.csv"):
        make_geojson(table, folder)
