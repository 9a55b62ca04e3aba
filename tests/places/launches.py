"""What ``test_real_ranks.py`` and its job must agree on."""

#: The rows of each file.
SIZES = (130, 0, 7, 420, 64, 1, 255, 123)
ROWS, BATCH = sum(SIZES), 25
#: The ranks of each launch. An epoch has 20 steps on two, and 14 on three.
LAUNCHES = (2, 3, 2)
#: For each launch of a route, the step of its last checkpoint, or None if it ends the epoch.
ROUTES = {
    "2 to 3": {0: 15, 1: None},
    "3 to 2": {1: 7, 2: None},
    "2 to 3 to 2": {0: 5, 1: 9, 2: None},
}
TRAINED = [
    *[
        (by, kind)
        for by in ("torchrun", "Lightning", "Hugging Face")
        for kind in ("Parquet", "splits")
    ],
    ("Lightning", "uneven Parquet"),
    ("dcp", "Parquet"),
    ("dcp", "RowSource"),
]
