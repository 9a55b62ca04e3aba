"""One module for each group of targets, with ``run(rounds) -> Report``."""
