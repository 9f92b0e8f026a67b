site_name: heppr
theme: readthedocs
validation: {omitted_files: warn, anchors: warn}
nav:
  - Overview: index.md
  - Tutorial: tutorial.md
  - Recipes: recipes.md
  - A referee's questions: referee.md
  - Reference:
      - Command: command.md
      - Configuration: configuration.md
      - Inputs: inputs.md
      - Files, friends and URLs: files.md
      - Expressions: expressions.md
      - Trained models: models.md
      - Metrics: metrics.md
      - Statistics: statistics.md
      - Output folder: outputs.md
      - Figures: figures.md
      - Tables and exports: reports.md
      - Python: python.md
      - heppr.ml: ml.md
  - Clusters: clusters.md
  - Performance: performance.md
  - Coming from other tools: migrating.md
  - Contributing: contributing.md
