"""Maven coordinates, as the jars that ``mvn`` gives a project that depends on them.

Maven's own resolver runs in a child process, so that its classes never reach the user's JVM. Its
answer is kept in pybridge's cache, and a repeated resolution needs neither it nor a network.
"""

import hashlib
import json
import os
import platform
import re
import shutil
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..._errors import BridgeError, BridgeValueError, warn
from .. import cache, jdks

_RETRY_SECONDS = 600
#: With Maven's installation, these say which settings are read and what they mean.
_VARIABLES = ("HOME", "M2_REPO", "MAVEN_ARGS", "MAVEN_OPTS", "XDG_CONFIG_HOME")
#: All that the child prints is captured. It keeps this process's stderr for a progress bar.
_CHILD = (
    "import os, sys; screen = os.dup(2); os.dup2(1, 2); sys.path[:] = sys.argv[1:]; "
    "from pybridge._jvm.maven.child import main; main(os.fdopen(screen, 'w'))"
)


def fetch(coordinates: list[str], java_home: str | os.PathLike[str] | None = None) -> list[Path]:
    """Returns the run-time class path for each ``group:artifact:version[:classifier]``."""
    coordinates = list(dict.fromkeys(coordinates))
    _check_versions(coordinates)
    jdk = jdks.find(_running_java() or java_home)
    # A POM's profiles may depend on all of these.
    machine = [jdk.version.split(".")[0], sys.platform, platform.machine()]
    file = cache.folder() / "resolved" / f"{_digest([coordinates, machine])}.json"
    answer = _recall(file)
    if answer is None or _is_due(answer):
        with cache.turn(file.parent):
            answer = _renew(file, coordinates, jdk)
    for message in answer["warnings"]:
        warn(message)
    return [Path(jar).resolve() for jar in answer["jars"]]


def describe_settings() -> str:
    answer = _ask_resolver([], jdks.find())
    if "error" in answer:
        raise BridgeError(answer["error"])
    return str(answer["description"])


def installed_settings() -> str | None:
    """The settings of the Maven in ``MAVEN_HOME`` or on the PATH, if there is one."""
    home = os.environ.get("MAVEN_HOME") or os.environ.get("M2_HOME")
    if not home and (mvn := shutil.which("mvn")):
        home = str(Path(mvn).resolve().parent.parent)
    return os.path.join(home, "conf", "settings.xml") if home else None


def fingerprint(file: Path) -> str | None:
    """A hash of the contents, so that a copy of the file in an image stays valid."""
    try:
        return hashlib.sha256(file.read_bytes()).hexdigest()
    except OSError:
        return None


def _check_versions(coordinates: list[str]) -> None:
    seen: dict[tuple[str, ...], str] = {}
    for text in coordinates:
        group, name, _, *classifier = text.split(":")
        if (other := seen.setdefault((group, name, *classifier), text)) != text:
            raise BridgeValueError(
                f"classpath has both {other} and {text}, and a JVM can load only one. Remove one."
            )


def _running_java() -> str | None:
    jpype = sys.modules.get("jpype")
    if jpype is None or not jpype.isJVMStarted():
        return None
    return str(jpype.JClass("java.lang.System").getProperty("java.home"))


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:32]


def _recall(file: Path) -> Any:
    """The last answer, if its jars are there and the files that it was read from are unchanged."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        answer = json.loads(file.read_bytes())
        if all(map(os.path.isfile, answer["jars"])) and all(
            fingerprint(Path(name)) == was for name, was in answer["read"].items()
        ):
            return answer
    return None


def _is_due(answer: Any) -> bool:
    """Only ranges and snapshots expire, but other settings may give another answer."""
    expired = answer["expires"] is not None and time.time() >= answer["expires"]
    return bool(expired or answer["configuration"] != _configuration(answer["settings"]))


def _configuration(files: list[str]) -> str:
    """A digest of the settings files, and of the variables that choose them or that they name."""
    texts = [Path(file).read_text("latin-1") for file in files if os.access(file, os.R_OK)]
    named = re.findall(r"\benv\.(\w+)", "\n".join(texts))
    values = [os.environ.get(name) for name in (*_VARIABLES, *jdks.OPTION_VARIABLES, *named)]
    return _digest([texts, values, installed_settings()])


def _renew(file: Path, coordinates: list[str], jdk: jdks.Jdk) -> Any:
    last = _recall(file)  # Another rank may have held the lock first.
    if last is not None and not _is_due(last):
        return last
    answer = _ask_resolver(coordinates, jdk)
    if answer.get("misconfigured"):
        raise BridgeValueError(answer["error"])
    if "error" in answer:
        problem = f"Cannot resolve {', '.join(coordinates)}: {answer['error']}"
        if last is None:
            raise BridgeError(problem)
        # The last answer is kept a while, so that other ranks do not retry.
        warning = f"{problem} The jars of the last resolution are used."
        answer = {**last, "expires": time.time() + _RETRY_SECONDS, "warnings": [warning]}
    answer["configuration"] = _configuration(answer["settings"])
    with suppress(OSError), cache.writing(file) as partial:
        partial.write_text(json.dumps(answer))
    return answer


def _ask_resolver(coordinates: list[str], jdk: jdks.Jdk) -> Any:
    request = json.dumps({"coordinates": coordinates, "jvm": str(jdk.library)})
    command = [sys.executable, "-c", _CHILD, *map(str, sys.path), str(Path(__file__).parents[3])]
    env = {**os.environ, "PYBRIDGE_RESOLVE": request}
    child = subprocess.run(command, env=env, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE)
    said = child.stdout.decode(errors="replace")
    if answer := re.search("^answer (.*)", said, re.M):
        return json.loads(answer[1])
    return {"error": f"Maven's resolver ended with status {child.returncode}. {said[-2000:]}"}
