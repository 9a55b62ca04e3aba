"""Random chains, fields and loaders, against Python. CHAIN_SEEDS=1000 makes a longer run."""

import os
import random
from itertools import islice

import pyarrow as pa
import pyarrow.feather as feather
import pyarrow.parquet as pq
import pytest

from pybridge import Field, Loader, sources
from tests.files.formats import id_of, plain

from .methods_support import COUNTED

ROWS = 300
SEEDS = int(os.environ.get("CHAIN_SEEDS", "30"))
TEXT = ["site", "tag"]
LISTS = ["tokens", "tags"]

# Each gives its result's columns, or None to drop the row.
MAPS = {
    "add": lambda r: {"sum": r["b"] + (r["a"] or 0)},
    "twice": lambda r: {"sum": 2 * r["sum"]},
    "shift": lambda r: {
        "a": 5 if r["a"] is None else None if r["id"] % 6 == 0 else r["a"],
        "f": r["b"] / 4,
    },
    "reword": lambda r: {
        "site": "none" if r["site"] is None else f"{r['site']}{len(r['tags'])}",
        "tokens": [*r["tokens"], 9],
        "tags": r["tags"][: len(r["tags"]) // 2],
    },
    "halve": lambda r: {"b": r["b"] // 2, "tag": f"t{r['b']}"} if r["b"] % 3 else None,
    "keyed": lambda r: {"a": -1 if r["a"] is None else r["a"] + 1, "k": r["id"] % 11},
    "nest": lambda r: {"m.n": r["id"] % 13},
    "loosen": lambda r: {"b": r["b"] + 1},
}
FILTERS = {
    "most": lambda r: r["id"] % 50 != 7,
    "few": lambda r: r["id"] // 3 % 29 == 1,
    "known": lambda r: r["a"] is not None,
    "wordy": lambda r: r["site"] is not None and len(r["tokens"]) != len(r["tags"]),
    "small": lambda r: r["sum"] < 70,
}


def stored(n, nulls):
    return {
        "id": n,
        "a": None if nulls and n % 8 == 3 else n * 7 % 31,
        "b": n * 5 % 83,
        "f": None if nulls and n % 10 == 1 else n / 2,
        "site": None if n % 9 == 4 else f"s{n % 5}",
        "tokens": list(range(n, n + n % 4)),
        "tags": [f"é{n % 7}"] * (n % 3),
        "day": n // 100,
    }


@pytest.fixture(scope="module")
def tables(tmp_path_factory):
    folder = tmp_path_factory.mktemp("chains")
    table = pa.Table.from_pylist([stored(n, nulls=True) for n in range(ROWS)])
    types = {"b": pa.int32(), "f": pa.float32(), "site": pa.dictionary(pa.int32(), pa.string())}
    table = table.cast(pa.schema([(f.name, types.get(f.name, f.type)) for f in table.schema]))
    for day in range(ROWS // 100):
        (part := folder / "lake" / f"day={day}").mkdir(parents=True)
        rows = table.slice(100 * day, 100).drop_columns("day")
        pq.write_table(rows, part / "t.parquet", row_group_size=37)
    for name in "uncompressed", "lz4":
        feather.write_feather(table, folder / f"{name}.arrow", compression=name, chunksize=70)
    return {
        "parquet": sources.parquet(folder / "lake"),
        "arrow": sources.arrow(folder / "uncompressed.arrow"),
        "compressed": sources.arrow(folder / "lz4.arrow"),
        "rows": sources.java("fixtures.Chains$Rows", [ROWS]),
    }


def draw_chain(rng, source, rows):
    """Returns the source after some steps, its rows, and the steps' names."""
    steps = []
    for _ in range(rng.randint(1, 5)):
        name = rng.choice([*MAPS, *FILTERS, "slice", "slice", "draw"])
        if name == "slice" and source.count() is not None:
            start, stop = rng.randrange(len(rows) // 2 + 1), rng.choice([None, 151, 222, 999])
            source, rows = source.slice(start, stop), rows[start:stop]
            name += f" {start}:{stop}"
        elif name == "slice" or (name in ("twice", "small") and "add" not in steps):
            continue
        elif name in FILTERS:
            source = source.filter(f"fixtures.Chains::{name}")
            rows = list(filter(FILTERS[name], rows))
        else:
            source = source.map(f"fixtures.Chains::{name}")
            twin = draws_of(source) if name == "draw" else MAPS[name]
            rows = [row | made for row in rows if (made := twin(row)) is not None]
        steps.append(name)
        if not rows:
            break
    return source, rows, steps


def draws_of(source):
    """The twin of "draw": any ranks, workers and order must get the numbers of one worker."""
    draws = {}
    with Loader(source, batch_size=ROWS, fields=["id", "draw"]) as loader:
        for batch in loader:
            draws |= zip(batch["id"].tolist(), batch["draw"].tolist(), strict=True)
    return lambda row: {"draw": draws[row["id"]]}


def draw_field(rng, columns):
    """Returns a ``Field``, and a function that gives its value for a row."""
    kind = rng.choice(["numbers", "numbers", "numbers", "text", "ids", *LISTS])
    if kind == "tags":
        if rng.random() < 0.5:
            return Field("tags"), lambda r: r["tags"]
        return Field("tags", hash=97), lambda r: [id_of(tag, 97) for tag in r["tags"]]
    if kind == "tokens":
        if rng.random() < 0.5:
            return Field("tokens", dtype="int32"), lambda r: r["tokens"]
        field = Field("tokens", shape=2, pad=-1, truncate="left")
        return field, lambda r: [*r["tokens"][-2:], -1, -1][:2]
    texts = [name for name in columns if name in TEXT]
    if kind == "text":
        column, fill = rng.choice(texts), rng.choice([None, "?"])
        return Field(column, fill=fill), lambda r: fill if r[column] is None else r[column]
    pool = texts if kind == "ids" else [name for name in columns if name not in TEXT + LISTS]
    chosen = rng.sample(pool, rng.randint(1, min(len(pool), 4)))
    stacked = len(chosen) > 1 or rng.random() < 0.2
    if kind == "ids":
        sizes = {name: rng.randint(2, 999) for name in chosen}
        options = {"hash": list(sizes.values()) if stacked else sizes[chosen[0]], "fill": -2}
    else:
        floats = ["float32", "float64"]
        dtype = rng.choice(floats if "f" in chosen else [*floats, "int32", "int64", None])
        needs_fill = "a" in chosen and dtype not in floats
        options = {"dtype": dtype, "fill": -2 if needs_fill or rng.random() < 0.3 else None}

    def cell(row, name):
        if row[name] is None:
            return options["fill"] or "nan"
        return id_of(row[name], sizes[name]) if kind == "ids" else row[name]

    field = Field(chosen if stacked else chosen[0], **options)
    return field, lambda r: [cell(r, name) for name in chosen] if stacked else cell(r, chosen[0])


def draw_fields(rng, rows):
    """Returns a loader's fields, and the rows that they make, with each one's id as "key"."""
    columns = list(rows[0])
    if rng.random() < 0.2 and all(row["a"] is not None for row in rows):
        return None, [row | {"f": "nan" if row["f"] is None else row["f"]} for row in rows]
    # A field often has the name of another column, or of one of its own.
    drawn = {name: draw_field(rng, columns) for name in rng.sample([*columns, "x", "y"], 4)}
    fields = {"key": Field("id")} | {name: field for name, (field, _) in drawn.items()}
    values = [{name: value(row) for name, (_, value) in drawn.items()} for row in rows]
    return fields, [{"key": row["id"]} | own for row, own in zip(rows, values, strict=True)]


def rows_of(batch, fields):
    for name, field in (fields or {}).items():
        if field.dtype is not None and hasattr(batch[name], "dtype"):
            assert str(field.dtype).removeprefix("torch.") in str(batch[name].dtype), name
    columns = {name: plain(value) for name, value in batch.items()}
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def epoch_of(rng, source, options, counted):
    """One rank's batches, which a resume at any step must go on with."""
    fields = options["fields"]
    with Loader(source, **options) as loader:
        length = len(loader) if counted else None
        stream = iter(loader)
        before = [rows_of(batch, fields) for batch in islice(stream, rng.randint(1, 6))]
        state = loader.state_dict()
        after = [rows_of(batch, fields) for batch in stream]
    assert length in (None, len(before + after))
    if after:
        with Loader(source, **options) as loader:
            loader.load_state_dict(state)
            assert [rows_of(batch, fields) for batch in loader] == after
    return before + after


@pytest.mark.filterwarnings("ignore:Resuming replays", "ignore:.*drop_last")
@pytest.mark.parametrize("seed", range(SEEDS))
@pytest.mark.parametrize("kind", COUNTED)
@pytest.mark.slow
def test_a_random_chain_gives_the_rows_of_a_plain_model(tables, kind, seed):
    rng = random.Random(f"{kind} {seed}")
    rows = []
    while len(rows) < 4:
        table = [stored(n, nulls=kind != "rows") for n in range(ROWS)]
        source, rows, steps = draw_chain(rng, tables[kind], table)
    counted = not {"halve", *FILTERS} & set(steps)
    assert source.count() == (len(rows) if counted else None)
    fields, wanted = draw_fields(rng, rows)
    ranks, workers = rng.randint(1, 3), rng.randint(1, 3)
    size = rng.choice([3, 16, 37, 100, 1000])
    shuffle = rng.random() < 0.5
    options = {"fields": fields, "batch_size": size, "workers": workers, "shuffle": shuffle}
    options |= {"world_size": ranks, "even": counted and rng.random() < 0.5}
    options["drop_last"] = rng.random() < 0.4 and len(rows) > 4 * size * ranks * workers
    if shuffle and (kind in ("parquet", "compressed")):
        options["shuffle_buffer"] = rng.choice([None, 5, 64])
    print(steps, options)

    epochs = [epoch_of(rng, source, options | {"rank": rank}, counted) for rank in range(ranks)]
    found = [row for batches in epochs for batch in batches for row in batch]
    key = "id" if fields is None else "key"
    by_key = {row[key]: row for row in wanted}
    assert found == [by_key[row[key]] for row in found]
    assert len({row[key] for row in found}) == len(found)
    if options["drop_last"]:
        assert all(len(batch) == size for batches in epochs for batch in batches)
        assert len(wanted) - len(found) < size * ranks * (1 if counted else workers)
    else:
        assert len(wanted) - len(found) < (ranks if options["even"] else 1)
    if options["even"]:
        assert len({len(batches) for batches in epochs}) == 1
    if ranks == workers == 1 and not shuffle:
        assert found == wanted[: len(found)]
