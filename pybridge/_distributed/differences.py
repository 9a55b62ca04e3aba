"""What to tell the user when two ranks' loaders differ."""

from typing import Any

#: What one rank tells the others about a loader: its ``rank`` and ``source``, and in ``shared``, by
#: name, the values that another rank must have too if it has that name.
Terms = dict[str, Any]

#: Among the terms, Java's hash of the first examples of a stream that every rank reads whole.
FIRST_EXAMPLES = "first_examples"
#: Likewise, the source's maps, filters and slices.
STEPS = "steps"
#: Likewise, a digest of how fields turn values into ids.
IDS = "ids"

#: The topics of Java's ``Findings``. The first also has the terms of a loader before it reads.
SETTINGS, EXAMPLES, FILES, TYPES = "SETTINGS", "EXAMPLES", "FILES", "TYPES"

_MOST_TOLD = 4

_STREAM_REMEDY = (
    "Each rank reads the whole stream and keeps its share, so the stream must give the same "
    "examples in the same order everywhere. Sort its input and seed its random numbers, or take a "
    "Shard as the method's first parameter and split the data by it."
)
_SETTINGS_REMEDY = (
    "Give every rank the same settings and data: each takes its own share of one order. For a "
    "loader that only some ranks read, or whose data is this rank's own, pass world_size=1."
)
_STEPS_REMEDY = (
    "Give every rank the same map(), filter() and slice() calls, with the same args: the loader "
    "shares out the rows itself. An argument that is meant to differ can be a Path, or come from "
    "sources.env(). For data that is this rank's own, pass world_size=1."
)
_FILES_REMEDY = (
    "Give every rank the same files. If each has called sources.frame(), its rows or their order "
    "differ: sort them, or write them once, with a path, and read that with sources.arrow(). For "
    "data that is this rank's own, pass world_size=1."
)
_IDS_REMEDY = (
    "Give each Field the same hash and vocab on every rank. Sort words that come from a set, whose "
    "order differs between processes."
)
_PLACE_REMEDY = (
    "The ranks are out of step. Load the same state and call set_epoch() alike on every rank, and "
    "use loader.peek() to look at a batch."
)
_SHARED_FILES_REMEDY = (
    "A reader that gets the Shard takes its share of all the files or splits, so give it the same "
    "ones on every rank. To read files that shard.select() has picked, open them with "
    "Shard.of(0, 1, shard.epoch(), shard.seed())."
)
_TYPES_REMEDY = (
    "Write the column with one type and unit everywhere, give its Field a dtype if only that "
    "differs, or leave it out of fields."
)


def difference(topic: str, first: Terms, own: Terms) -> str | None:
    theirs, ours = first["shared"], own["shared"]
    names = [name for name in ours if theirs.get(name, ours[name]) != ours[name]]
    if not names or first["source"] != own["source"]:
        return None
    harm, remedy = _advice(topic, names)
    each, names = ("{}={}", names) if topic == SETTINGS else ("{1} as {0}", names[:_MOST_TOLD])
    told = [
        f"rank {side['rank']} has " + ", ".join(each.format(name, values[name]) for name in names)
        for side, values in ((first, theirs), (own, ours))
    ]
    return (
        f"The ranks' loaders of {own['source'] or 'a live object'} differ, so {harm}: "
        f"{' and '.join(sorted(told))}. {remedy}"
    )


def _advice(topic: str, names: list[str]) -> tuple[str, str]:
    if topic == TYPES:
        return "a field would mean different things", _TYPES_REMEDY
    if names == [IDS]:
        return "a value would have different ids", _IDS_REMEDY
    remedy = _PLACE_REMEDY if {"epoch", "position"}.issuperset(names) else _SETTINGS_REMEDY
    if STEPS in names:  # Other steps also make another size, or other first examples.
        remedy = _STEPS_REMEDY
    elif topic == EXAMPLES or names == [FIRST_EXAMPLES]:
        remedy = _STREAM_REMEDY
    elif topic == FILES:
        remedy = _SHARED_FILES_REMEDY
    elif "files" in names:
        remedy = _FILES_REMEDY
    return "samples would be repeated and lost", remedy
