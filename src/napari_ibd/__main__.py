import sys

from napari_ibd.cli import main

sys.exit(main())
