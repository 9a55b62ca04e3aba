"""The manual's links lead somewhere, and its programs run.

A code block that opens with a comment naming a file is that file. A page's files share a folder,
which also has the README's files and lib/. A text block straight after a script is its output.
A block whose comment is "From" and a path quotes that file, with ... for lines left out.
"""

import io
import os
import re
import shlex
import sys

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from obstore.store import S3Store

from tests import support

PAGES = [support.ROOT / "README.md", *sorted((support.ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(
    r"^```(?:java|python)\n(?!(?://|#) From )(.*?)^```\n(?:\n```text\n(.*?)^```)?", re.M | re.S
)
NAME = re.compile(r"(?://|#) (\w+\.(?:java|py))\n")


def files_of(page):
    blocks = BLOCK.findall(page.read_text(encoding="utf-8"))
    assert all(NAME.match(code) for code, _ in blocks), f"{page.name} has a block that cannot run"
    return {NAME.match(code)[1]: (code, output) for code, output in blocks}


def anchors(page):
    prose = re.sub(r"^```.*?^```", "", page.read_text(encoding="utf-8"), flags=re.M | re.S)
    headings = re.findall(r"^#+ (.*)", prose, re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def broken_links(page):
    links = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8"))
    targets = [(page.parent / (name or page.name), anchor) for name, anchor in links]
    return [
        (file, anchor)
        for file, anchor in targets
        if not file.exists() or (anchor and anchor not in anchors(file))
    ]


@pytest.mark.parametrize(
    "page",
    [
        *PAGES,
        *(
            support.ROOT / name
            for name in ("CHANGELOG.md", "CONTRIBUTING.md", "examples/README.md")
        ),
    ],
    ids=lambda page: page.name,
)
def test_no_page_has_a_broken_link(page):
    assert not broken_links(page)


def test_quoted_code_matches_the_file_that_it_names():
    text = "".join(page.read_text(encoding="utf-8") for page in PAGES)
    quotations = re.findall(r"^```\w+\n(?://|#) From (\S+)\n(.*?)^```", text, re.M | re.S)
    assert quotations
    for name, code in quotations:
        lines = "\n".join(map(str.strip, code.splitlines()))
        source = "\n".join(map(str.strip, (support.ROOT / name).read_text().splitlines()))
        assert re.search(".*".join(map(re.escape, lines.split("\n...\n"))), source, re.S), name


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text(encoding="utf-8")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []


@pytest.mark.parametrize(
    ("page", "prefix"),
    [("python", "pybridge."), ("java", "org.pybridge."), ("tools", "$ pybridge")],
)
def test_the_reference_has_every_public_name(page, prefix):
    text = (support.ROOT / "docs" / f"{page}.md").read_text(encoding="utf-8")
    code = set(re.findall(r"[\w-]+", " ".join(re.findall("`([^`\n]+)`", text))))
    names = set()
    for line in (support.ROOT / "api.txt").read_text().splitlines():
        if not line.startswith(prefix):
            continue
        if page == "java":
            owner, member = line.split(": ")
            names |= {owner.rpartition(".")[2], *re.findall(r"(\w+)(?:\(|(?<=[A-Z\d])$)", member)}
        elif page == "python":
            names |= set(re.findall(r"(?<![=\w])[A-Za-z]\w*", line.partition(": class")[0]))
        else:
            names |= set(re.findall(r"(?<= )[a-z-]\S*", line))
    # What the languages give every class, and the parameters of __exit__.
    given = {"self", "kind", "exception", "traceback", "toString", "valueOf", "Exception"}
    assert names - code - given == set()


def fill_the_lake():
    """Writes the bucket that the manual reads, and returns the environment that leads to it."""
    if "PYBRIDGE_S3_ENDPOINT" not in os.environ:
        pytest.skip("no S3 server: run under tools/seaweedfs")
    login = {
        "AWS_ENDPOINT_URL": os.environ["PYBRIDGE_S3_ENDPOINT"],
        "AWS_ACCESS_KEY_ID": "pybridge",
        "AWS_SECRET_ACCESS_KEY": os.environ["PYBRIDGE_S3_SECRET"],
        "AWS_REGION": "us-east-1",
    }
    store = S3Store("lake", config=login, client_options={"allow_http": True})
    for day in range(10):
        pq.write_table(pa.table({"id": range(1000)}), file := io.BytesIO())
        store.put(f"clicks/day={day}/part-0.parquet", file.getvalue())
    return login | {"AWS_ALLOW_HTTP": "true"}


@pytest.mark.slow
@pytest.mark.parametrize("page", list(filter(files_of, PAGES)), ids=lambda page: page.name)
def test_a_pages_programs_run_and_print_what_it_shows(page, tmp_path):
    settings = fill_the_lake() if page.name == "buckets.md" else {}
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
                [sys.executable, name], cwd=tmp_path, warns="^Resuming replays|^Sparse", **settings
            )
            assert result.stdout == output or not output


@pytest.mark.slow
def test_each_command_shown_on_the_tools_page_runs_and_prints_something():
    text = (support.ROOT / "docs/tools.md").read_text(encoding="utf-8")
    commands = re.findall(r"^pybridge .*", text.split("## Logging")[0], re.M)
    assert len(commands) == 5
    for command in commands:
        assert support.run([sys.executable, "-m", *shlex.split(command)], cwd=support.ROOT).stdout
