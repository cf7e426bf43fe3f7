# Everything the tests, the demo and the benchmarks need. The plugin itself needs only QGIS.
name: spatialclust
channels:
  - conda-forge
  - nodefaults
dependencies:
  - qgis=3.44
  - python=3.12
  - geopandas
  - libpysal
  - scikit-learn
  - pytest
  - hypothesis
  - pip
  - pip:
      - bandit
      - mypy
      - opencv-python-headless
      - pandas-stubs
      - pysteps
      - ruff
      - scikit-fuzzy
      - tribble-clustering
