name: statebench
channels: [conda-forge]
dependencies:
  - python=3.11
  - pytorch>=2.11  # conda-forge picks a CUDA build where it finds a driver
  - transformers>=5.17,<6
  - datasets
  - pandas
  - seaborn
  - statsmodels
  - jupyterlab
  - pip
  - pip:
      - -e .
