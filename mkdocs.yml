site_name: wakecast
site_description: Forecast where ships will be, from AIS data.
site_dir: build/site
# So that the pages also open from a folder, without a server.
use_directory_urls: false

theme:
  name: material
  # Web fonts would come from another server.
  font: false
  icon:
    logo: material/ferry
  palette:
    primary: blue grey
    accent: blue
  features:
    - content.code.copy
    - navigation.footer
    - navigation.sections

nav:
  - Start:
      - Overview: index.md
      - install.md
      - tutorial.md
  - Data:
      - getting-data.md
      - data.md
      - messages.md
      - tracks.md
      - filling.md
      - sparse.md
      - scale.md
  - Forecasts and alerts:
      - forecasting.md
      - arrivals.md
      - places.md
      - models.md
      - evaluation.md
      - alerts.md
      - locating.md
      - collisions.md
      - passes.md
      - live.md
      - maps.md
      - outputs.md
  - Measurements:
      - accuracy.md
      - speed.md
  - Published models:
      - papers/README.md
      - papers/tcn-abilstm.md
      - papers/seq2seq-ca.md
      - papers/ab-lgru.md
      - papers/atten-lstm.md
      - papers/dqe-stien.md
  - Research:
      - thesis.md
      - attention.md
  - Reference:
      - commands.md
      - reference.md
      - glossary.md
  - For developers:
      - extending.md
      - extending-live.md
      - architecture.md

validation:
  anchors: warn
  unrecognized_links: warn

markdown_extensions:
  - admonition
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true

hooks:
  - scripts/manual/generated_pages.py

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: google
            docstring_section_style: list
            extensions: [scripts/manual/readable_reference.py]
            filters: ["!^_"]
            heading_level: 3
            line_length: 90
            members_order: source
            separate_signature: true
            show_root_full_path: false
            show_root_heading: true
            show_signature_annotations: true
            show_source: false
