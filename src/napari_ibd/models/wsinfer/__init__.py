"""WSInfer's model folders, which QuPath's extension reads too."""
