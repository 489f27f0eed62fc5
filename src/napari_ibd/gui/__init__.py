"""Reader, layers and widgets: the only importer of napari, magicgui and Qt."""

import sys

# Loading triton once an OpenGL window exists crashes the process, and torchvision and torch's
# optimisers load it where it is installed. Nothing here needs it, so let it seem absent.
sys.modules.setdefault("triton", None)  # type: ignore[arg-type]
