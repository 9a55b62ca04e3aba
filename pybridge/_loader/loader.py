"""The ``Loader`` itself, which connects the other modules of this folder."""

import threading
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import torch

from .._data.batch import Batch
from .._data.field import Fields
from .._data.stored import readable
from .._distributed import channels, checkpoints
from .._distributed.agreement import Agreement, Comparison
from .._distributed.differences import IDS, SETTINGS, STEPS, Terms
from .._distributed.ranks import Ranks, process_group, ranks_in, resolve_ranks
from .._distributed.vote import Vote
from .._errors import BridgeTypeError, BridgeValueError, ClosedError, ShardingError
from .._files.summary import Summary
from .._jvm import runtime
from .._jvm.classpath.entries import ClassPath
from .._trainers import accelerate, lightning
from . import arguments, full_heap, handover, policy, resuming, saved_state, steps
from .engine import Engine
from .iterator import EpochIterator, Run
from .position import RELEASED, Place, Places, Position, Progress, Reader
from .resumable import Resumable
from .settings import Settings
from .source import Source
from .source import of as source_of
from .stats import LoaderStats

_PICKLE_FORMAT = 1


class Loader(Resumable):
    """Batches from a Java source, in place of a ``DataLoader``. Each ``for`` loop is one epoch.

    The JVM and the source start at first use.

    Args:
        source: A class name or the path of a ``.java`` file, either with or without ``::method``;
            a live Java object; or a ``Source`` from ``pybridge.sources``.
        args: For the source's constructor, or for its static method.
        classpath: Jars, folders, ``"lib/*"`` or Maven coordinates.
        workers: Java threads, each with a source of its own.
        prefetch: Batches made ahead, in all. None goes by their size; with 0, Java runs only
            inside ``next()``.
        memory_limit: Bytes, or text such as ``"2GiB"``. None is a quarter of this rank's memory.
        timeout: Seconds to wait for one batch. After a ``TimeoutError``, ``next()`` may be retried.
        seed: Decides every epoch's order. It must be the same on all ranks.
        batch_size: Rows a batch on each rank. A source's own batches are cut and joined to it.
        shuffle: A ``RowSource`` whole, and any other source's rows within a window.
        shuffle_buffer: The rows in each worker's window. None is as many as make 128 MiB.
        interleave: The places of the data from which each worker fills that window. None aims at
            32 over all workers and ranks.
        drop_last: Drop each shard's short last batch; for a ``RowSource``, a short last step.
        fields: The columns to keep, or for each field of a batch a column's name or a ``Field``.
        rank: By default from ``torch.distributed``, else from the environment.
        world_size: Likewise. 1 means all the data and no collective.
        group: The data-parallel process group, in place of those two, where several ranks need
            the same batches.
        even: Give all ranks as many batches, by sending some where a rank runs out. False delivers
            every sample.
        device: Where batches arrive. A GPU's are copied from pinned memory.
        check: Look for any element that a source never wrote, and for shards that repeat. Slower.
    """

    __module__ = "pybridge"

    _NOT_A_DATASET = (
        "A Loader takes the place of a DataLoader, and cannot go inside one: iterate over it "
        "directly, with workers= for parallelism."
    )
    #: The last state given out, which ``torch.distributed.checkpoint`` loads into, in place.
    _template: object

    def __init__(
        self,
        source: Any,
        args: Iterable[Any] = (),
        *,
        classpath: ClassPath = (),
        workers: int = 1,
        prefetch: int | None = None,
        memory_limit: int | str | None = None,
        timeout: float | None = None,
        seed: int = 0,
        batch_size: int | None = None,
        shuffle: bool = False,
        drop_last: bool = False,
        rank: int | None = None,
        world_size: int | None = None,
        even: bool = True,
        device: torch.device | str | int | None = None,
        shuffle_buffer: int | None = None,
        fields: Fields | None = None,
        check: bool = False,
        interleave: int | None = None,
        group: Any = None,
    ) -> None:
        settings = Settings(
            *(workers, prefetch, memory_limit, timeout, seed, batch_size, shuffle, drop_last),
            *(rank, world_size, even, device, shuffle_buffer, fields, check, interleave),
            group=group,
        )
        if isinstance(source, Source) and source.ready_made and batch_size is None:
            raise BridgeValueError(f"{source} needs the Loader's batch_size. Pass one.")
        self._set_up(source_of(source, args, classpath), settings, Position(None))

    def __len__(self) -> int:
        """This rank's batches in a whole epoch of a ``RowSource``, or of Parquet or Arrow."""
        engine = self._settings.batch_size is not None and (self._engine or self._open())
        if not engine or not engine.counted:
            raise BridgeTypeError(
                "A Loader has a len() only with batch_size and a source that knows its number of "
                "rows, as Parquet and Arrow files do until a filter. Otherwise count the steps "
                "yourself. " + self._NOT_A_DATASET
            )
        if (ranks := self._ranks()) not in self._lengths:
            plan = policy.plan_counted(engine, self._settings, ranks, Place(0))
            self._lengths[ranks] = int(plan.batches())
        self._align(self._lengths[ranks])
        return self._lengths[ranks]

    def _close(self, hurried: bool) -> None:
        if self._closed:
            return
        if self._source.live and not self._opening and not runtime.unavailable:
            self._open(check=False)  # Only an engine can close a live source, even an unread one.
        self._closed = True
        self._end_epoch("closed")
        if self._engine:
            self._engine.close(hurried)

    def peek(self) -> Batch:
        """Returns the batch that a new iterator would give first.

        It is no collective, and changes neither the loader's place nor its epoch. The source is
        constructed and read once more for it, apart from any epoch that is under way.
        """
        self._check_files()
        engine = self._open()
        engine.launch.check_rereadable("peek()")
        if not engine.launch.factory.replaceable:
            # Other workers would share the user's objects with these, which may not be safe.
            return self._first_batch(engine)
        with Engine(engine.launch, self._settings.on_demand()) as apart:
            return self._first_batch(apart)

    def state_dict(self) -> dict[str, Any]:
        """Returns the place after the last batch received, as plain data."""
        self._catch_up()
        return self._state_at(None)

    def _state_at(self, place: Place | None) -> dict[str, Any]:
        group = process_group()
        job = group if group and group.size > 1 else None
        owner = None if self._settings.even else job
        state = saved_state.save(self._identity(), place or self._own_place(), owner)
        is_apart = not owner and self._settings.world_size == 1
        if job and is_apart and not checkpoints.is_same_everywhere(self, state):
            saved_state.sign(state, job.rank)
        self._template = state if job else None
        return state

    def load_state_dict(self, state: Mapping[str, Any] | Sequence[Mapping[str, Any]]) -> None:
        """Makes the next epoch go on from a saved place: one state, or a list of all the ranks'.

        A state that does not fit is an error, unless ``set_epoch`` has already moved on from it.
        """
        if place := self._place_of(state):
            self._go_to(place)

    def _place_of(self, state: Any) -> Place | None:
        self._check_open()
        told, filled_in = self._position.told, state is self._template
        return resuming.place_of(
            state,
            self._identity,
            self._summary_like,
            told,
            filled_in,
            bool(self._settings.group),
        )

    def _go_to(self, place: Place) -> None:
        self._position.choose(place, "state")
        self._position.stays_released = place.leg == RELEASED and not self._settings.even

    def stats(self) -> LoaderStats:
        """Returns ``batches``, ``bytes``, ``wait_seconds`` and ``idle_seconds`` of all epochs."""
        return self._engine.stats() if self._engine else LoaderStats()

    def __repr__(self) -> str:
        usual = Loader.__init__.__kwdefaults__ or {}
        settings = vars(self._settings)
        told = "".join(f", {key}={value}" for key, value in settings.items() if value != usual[key])
        if self._position.current is None:
            status = "not started"
        else:
            status = f"epoch {self._position.current.start.epoch}; {self.stats()}"
        return f"Loader({self._source}{told}): {'closed; ' if self._closed else ''}{status}"

    def __getstate__(self) -> dict[str, Any]:
        if self._source.live:
            raise BridgeTypeError(
                "A Loader of a live Java object cannot be pickled. Pass the class's name and args."
            )
        return {
            "format": _PICKLE_FORMAT,
            "source": self._source,
            "settings": dict(vars(self._settings)),
            "stays_released": self._position.stays_released,
            **self._position.pickled(),
        }

    def __setstate__(self, state: Any) -> None:
        if isinstance(state, tuple):  # As releases had it before there were formats.
            source, old, start, chooser = (*state, "state")[:4]
            state = {"source": source, "settings": vars(old), "chooser": chooser}
            state |= {"format": 1, "place": start and vars(start) | {"leg": RELEASED}}
            state["stays_released"] = bool(start) and not vars(old).get("even", True)
        state = readable(state, _PICKLE_FORMAT)
        # They are not checked again: a pickle may be opened where its device is not.
        settings = object.__new__(Settings)
        vars(settings).update(Loader.__init__.__kwdefaults__ or {}, **state["settings"])
        del vars(settings)["classpath"]
        start = state["place"] and Place.unpickled(state["place"])
        self._set_up(state["source"], settings, Position(start, state["chooser"]))
        self._position.stays_released = bool(state.get("stays_released"))

    def _set_up(self, source: Source, settings: Settings, position: Position) -> None:
        super().__init__(position)
        self._source, self._settings = source, settings
        self._agreement = Agreement(bool(self._settings.even), self._settings.world_size != 1)
        self._template = None
        self._summary = source._summary
        self._known_digest: str | None = None
        #: Kept, since a forked child may ask and has no JVM.
        self._lengths: dict[Ranks, int] = {}
        self._lock = threading.RLock()
        self._engine: Engine | None = None
        self._opening = False

    def _check_open(self) -> None:
        runtime.check_available()
        if self._closed:
            raise ClosedError("The loader is closed. Make a new one.")

    def _open(self, check: bool = True) -> Engine:
        self._check_open()
        with self._lock:
            if self._engine is None:
                self._opening = True
                try:
                    source = self._source if check else replace(self._source, steps=())
                    launch = source._load()
                    if check:
                        self._settings.check_fits(launch.factory.traits(), repr(source))
                    self._engine = Engine(launch, self._settings)
                finally:
                    self._opening = False
                if self._closed:  # By another thread or a signal handler, meanwhile.
                    self._engine.close()
                    self._check_open()
            return self._engine

    def _identity(self, version: int = saved_state.FORMAT) -> saved_state.Identity:
        usable = not (self._closed or self._opening or runtime.unavailable)
        engine = self._open() if usable else self._engine
        if engine and engine.by_row and usable:
            engine.size()
        known = engine and (not engine.by_row or engine.rows is not None)
        return saved_state.Identity(
            source=engine.launch.full_name if engine and known else None,
            rows=engine.rows if engine else None,
            args=arguments.format1_digest(self._source.args) if version == 1 else self._digest(),
            ids=self._settings.ids(),
            seed=self._settings.seed,
            shuffle=self._settings.shuffle,
            stage=self._settings.stage() if engine and not engine.by_row else None,
            files=self._summary.text if self._summary else None,
        )

    def _summary_like(self, saved: str | None) -> Summary | None:
        """From now on it tells its files as that state does."""
        self._summary, self._known_digest = self._source._summary_like(saved), None
        return self._summary

    def _digest(self) -> str:
        """Of args and steps. It needs a JVM, which a loader that was never read may lack."""
        if self._summary and not self._source.steps:
            return self._summary.digest
        if self._known_digest is None and runtime.is_ready() and not runtime.unavailable:
            self._known_digest = steps.digest(self._own_digest(), self._source.steps)
        return self._known_digest or saved_state.ANY_ARGS

    def _own_digest(self) -> str:
        """Of the source's files or args, without its steps."""
        summary = self._summary
        args, splits = self._source.args[: self._source.compared], self._source.splits
        return summary.digest if summary else arguments.digest([args, splits] if splits else args)

    def _ranks(self) -> Ranks:
        if self._settings.group:
            return ranks_in(self._settings.group)
        return resolve_ranks(self._settings.rank, self._settings.world_size)

    def _batches_before(self, place: Place) -> int:
        engine, ranks = self._open(), self._ranks()
        own = handover.fitted(engine, ranks, place)
        if not engine.counted or self._settings.batch_size is None:
            return own.position
        return len(self) - int(engine.plan(ranks, own).batches())

    def _own_place(self) -> Place:
        """The place to save. One that was loaded is saved as this rank would go on from it."""
        place, engine = self._position.reached(), self._engine
        usable = not (self._closed or self._opening or runtime.unavailable)
        if place is self._position.loaded and place.position and engine and usable:
            with suppress(ShardingError):  # The process group may have yet to start.
                return handover.fitted(engine, self._ranks(), place)
        return place.parts[0] if isinstance(place, Places) else place

    def _check_files(self) -> None:
        """Opening the loader checks them too."""
        if self._source.files and self._engine:
            self._source.files.check_unchanged(self._source.label)

    def _new_epoch(self, reader: Reader | None) -> EpochIterator:
        return EpochIterator(partial(self._begin, reader))

    def _begin(self, reader: Reader | None, iterator: EpochIterator, in_mix: bool = False) -> Run:
        """Plans the next epoch, starts it in Java, and connects its parts.

        Trainers deal with a mix, and so know nothing of the epoch of a loader ``in_mix``.
        """
        self._check_files()
        engine, settings = self._open(), self._settings
        full_heap.reserve()
        ranks = self._ranks()
        if reader is None and not in_mix:
            lightning.check_not_missed()
        with self._lock:
            start = self._position.upcoming()
            plan, progress, votes = policy.plan_epoch(engine, settings, ranks, start)
            check = policy.end_check(progress, settings, ranks, repr(self._source), self._position)
            self._turn_to(iterator)
            feed, batches = engine.begin(plan, iterator)
            progress.reader, progress.trail = reader, feed.java.trail()
            place = start.epoch, progress.start.position, progress.tally
            vote = Vote(ranks, *place, feed, batches) if votes else None
            terms, channel = partial(self._terms, engine, progress), channels.among(ranks)
            when = start.epoch, vote.name if vote else None
            comparison = Comparison(self._agreement, channel, terms, *when) if channel else None
            on_end = None if in_mix else accelerate.announce(iterator)
            run = Run(progress, feed, batches, settings.patience, vote, comparison, check, on_end)
            run.first_check = policy.replica_check(plan, ranks, repr(self._source))
            # Last, so that a start that was interrupted can be tried again at the same place.
            self._position.begin(progress, iterator, run)
        return run

    def _first_batch(self, engine: Engine) -> Batch:
        iterator = EpochIterator(partial(self._begin_peek, engine))
        try:
            if (batch := next(iterator, None)) is None:
                raise BridgeValueError(
                    f"peek() found no batch: this rank has none left of {self._source} in epoch "
                    f"{self._position.upcoming().epoch}. Check the source's rows, drop_last, and "
                    "the place of a loaded state."
                )
            return batch
        finally:
            iterator.end("ended")

    def _begin_peek(self, engine: Engine, iterator: EpochIterator) -> Run:
        """As ``_begin``, but neither the position nor another rank learns of it."""
        full_heap.reserve()
        with self._lock:
            running = self._iterator and self._iterator()
            if engine is self._engine and isinstance(running, EpochIterator) and running.run:
                raise BridgeValueError(
                    f"An epoch of {self._source} is under way, and peek() would read the same live "
                    "Java objects from a second thread. Peek before or after the epoch."
                )
            start, settings = self._position.upcoming(), self._settings
            plan, progress, _ = policy.plan_epoch(engine, settings, self._ranks(), start, True)
            feed, batches = engine.begin(plan, iterator)
            iterator.run = Run(progress, feed, batches, settings.patience)
            return iterator.run

    def _terms(self, engine: Engine, progress: Progress, topic: str) -> Terms:
        words = [str(word) for word in progress.trail.findings(topic)]
        found = dict(zip(words[::2], words[1::2], strict=True))
        if topic != SETTINGS:
            return {"source": engine.name, "shared": found}
        shared = policy.shared_settings(
            engine, self._settings, progress.start, int(progress.trail.plan.interleave())
        )
        if self._source._summary:
            shared["files"] = self._source._summary.digest
        if self._source.splits:
            shared["splits"] = steps.splits_for_ranks(self._source.splits)
        shared[STEPS] = steps.for_ranks(engine.launch.steps, self._source.steps)
        if ids := self._settings.ids():
            shared[IDS] = ",".join(sorted(ids.values()))
        return {"source": engine.name, "args": self._own_digest(), "shared": shared | found}
