"""From clustered features to zones that can be worked. Needs SciPy and Shapely."""
