"""Reader, layers and widgets: the only importer of napari, magicgui and Qt."""
