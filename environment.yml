name: statebench
channels: [conda-forge]
dependencies:
  - python=3.11
  - pytorch-cpu
  - transformers>=5.17
  - pip
  - pip:
      - -e .[dev]
