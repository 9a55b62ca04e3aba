"""Jars from Maven repositories: pinned sets, and coordinates, which Maven's resolver works out."""

#: The pinned sets that come at first use: for two sources, and for coordinates in a class path.
RUN_TIME_SETS = ("arrow", "parquet", "resolver")
