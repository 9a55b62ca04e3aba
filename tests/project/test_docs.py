"""The manual's links lead somewhere, and its programs run.

A code block that opens with a comment naming a file is that file. A page's files share a folder,
which also has the README's files and lib/. A text block straight after a script is its output.
"""

import re
import shlex
import sys

import pytest

from tests import support

PAGES = [support.ROOT / "README.md", *sorted((support.ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(?:java|python)\n(.*?)^```\n(?:\n```text\n(.*?)^```)?", re.M | re.S)
NAME = re.compile(r"(?://|#) (\w+\.(?:java|py))\n")


def files_of(page):
    blocks = BLOCK.findall(page.read_text(encoding="utf-8"))
    assert all(NAME.match(code) for code, _ in blocks), f"{page.name} has a block that cannot run"
    return {NAME.match(code)[1]: (code, output) for code, output in blocks}


@pytest.mark.parametrize("page", [*PAGES, support.ROOT / "CONTRIBUTING.md"], ids=lambda p: p.name)
def test_links(page):
    for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8")):
        assert (page.parent / target).exists(), target


@pytest.mark.slow
@pytest.mark.parametrize("page", list(filter(files_of, PAGES)), ids=lambda page: page.name)
def test_programs(page, tmp_path):
    (tmp_path / "lib").mkdir()
    for name in "arrow", "duckdb", "h2", "javacpp":
        for jar in (support.ROOT / "build/deps" / name).glob("*.jar"):
            (tmp_path / "lib" / jar.name).symlink_to(jar)
    for name, (code, _) in {**files_of(PAGES[0]), **files_of(page)}.items():
        (tmp_path / name).write_text(code, encoding="utf-8")
    classes = [*tmp_path.glob("lib/*.jar")]
    support.javac(tmp_path / "compiled", *tmp_path.glob("*.java"), classpath=classes)
    for name, (_, output) in files_of(page).items():
        if name.endswith(".py"):
            result = support.run(
                [sys.executable, name], cwd=tmp_path, warns="^Resuming replays|^Sparse"
            )
            assert result.stdout == output or not output


@pytest.mark.slow
def test_the_commands_shown():
    text = (support.ROOT / "docs/tools.md").read_text(encoding="utf-8")
    commands = re.findall(r"^pybridge .*", text.split("## Logging")[0], re.M)
    assert len(commands) == 4
    for command in commands:
        assert support.run([sys.executable, "-m", *shlex.split(command)], cwd=support.ROOT).stdout
