site_name: hexenv
site_dir: build/site
strict: true
use_directory_urls: false
hooks: [scripts/tools/site_pages.py]
theme:
  name: material
  font: false
  features: [navigation.sections, content.code.copy]
markdown_extensions:
  - pymdownx.superfences
  - toc: {permalink: true, toc_depth: 3}
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            show_root_heading: true
            show_source: false
            show_if_no_docstring: false
            merge_init_into_class: true
            filters: ["!^_"]
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn
nav:
  - Home: index.md
  - tutorial.md
  - glossary.md
  - Environments: [game.md, environments.md, puzzles.md, states.md, learning.md, sb3.md, libraries.md]
  - Bots: [policies.md, search.md, bots.md, models.md, ensembles.md, arena.md, engines.md, rating.md]
  - Training: [training.md, options.md, gpu.md, networks.md, extending.md, methods.md, ray.md, onnx.md, zoo.md]
  - Playing and studying: [records.md, datasets.md, pictures.md, analysis.md, browser.md, study.md, runs.md, server.md, mcp.md, deploy.md]
  - Reference: [cli.md, reference.md, benchmarks.md, hexbot.md, CHANGELOG.md]
  - Development: [CONTRIBUTING.md, architecture.md]
