site_name: napari-ibd
theme:
  name: material
  font: false
  features: [navigation.sections]
strict: true
validation:
  omitted_files: warn
  anchors: warn
nav:
  - index.md
  - install.md
  - Guides:
      - Pathologists: window.md
      - Researchers: research.md
      - Second raters: rating.md
      - choc.md
  - Reference:
      - commands.md
      - analysis.md
      - tissue.md
      - stain.md
      - training.md
      - evaluation.md
      - teaching.md
      - Audit: audit.md
      - guard.md
      - agreement.md
      - reports.md
      - archives.md
  - Files:
      - slides.md
      - cohorts.md
      - studies.md
      - models.md
      - exchange.md
  - About:
      - methods.md
      - performance.md
      - limits.md
      - architecture.md
