"""A fresh clone's slow steps say what they are doing."""

import os
import sys

from tests import support

CONDA = """#!/bin/sh
echo fetched >&2
while [ "$1" != --prefix ]; do shift; done
mkdir -p "$2/bin" && printf '#!/bin/sh\\necho ran "$@"\\n' > "$2/bin/gradle"
chmod +x "$2/bin/gradle"
"""


def test_gradle_is_announced_before_it_is_fetched_and_not_after(tmp_path):
    for name, script in {"micromamba": CONDA, "gradle": "#!/bin/sh\necho Gradle 4.4\n"}.items():
        (tmp_path / name).write_text(script)
        (tmp_path / name).chmod(0o755)
    env = {"PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}", "XDG_CACHE_HOME": tmp_path}
    first, second = (support.run([support.ROOT / "tools/gradle", "jar"], **env) for _ in range(2))
    assert [line.split()[0] for line in first.stderr.splitlines()] == ["Fetching", "fetched"]
    assert (first.stdout, second.stdout, second.stderr) == ("ran jar\n", "ran jar\n", "")


def test_a_build_is_announced_before_gradle_runs():
    script = "import build_jar as b; b.is_current = lambda module: False; b.ensure('false')"
    result = support.run([sys.executable, "-Bc", script], cwd=support.ROOT / "tools", status=1)
    assert result.stderr.startswith("Building pybridge.jar, pybridge-arrow.jar")
