"""``pybridge fetch``: gets the jars that would come at first use, for a machine with no network."""

import os
from argparse import Namespace
from typing import Any

from .._jvm import libraries
from .._jvm.maven import RUN_TIME_SETS
from .._jvm.runtime import start


def run(options: Namespace) -> dict[str, Any]:
    start()
    names = options.sets or RUN_TIME_SETS
    return {"ok": True, "jars": {name: list(map(str, libraries.jars(name))) for name in names}}


def render(report: dict[str, Any]) -> str:
    return "\n".join(
        f"{name}: {len(jars)} jars in {os.path.commonpath(jars)}"
        for name, jars in report["jars"].items()
    )
