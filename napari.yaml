name: napari-ibd
display_name: IBD biopsies
categories: [IO, Annotation, Visualization]
contributions:
  commands:
    - id: napari-ibd.read
      title: Open a slide or a study
      python_name: napari_ibd.gui.reader:get_reader
    - id: napari-ibd.dock
      title: Analyse biopsies
      python_name: napari_ibd.gui.dock:Dock
    - id: napari-ibd.sample
      title: Synthetic colon biopsy
      python_name: napari_ibd.gui.reader:sample
  readers:
    - command: napari-ibd.read
      accepts_directories: true
      filename_patterns:
        ["*.avs", "*.bif", "*.btf", "*.czi", "*.dcm", "*.dicom", "*.jpeg", "*.jpg", "*.mrxs",
         "*.ndpi", "*.png", "*.qptiff", "*.scn", "*.svs", "*.svslide", "*.tf2", "*.tf8", "*.tif",
         "*.tiff", "*.vms", "*.vmu", "*.zarr"]
  widgets:
    - command: napari-ibd.dock
      display_name: Analyse biopsies
  sample_data:
    - command: napari-ibd.sample
      key: colon
      display_name: Synthetic colon biopsy
  menus:
    napari/layers/classify:
      - command: napari-ibd.dock
