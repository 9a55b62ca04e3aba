"""The loader."""

import threading
import weakref
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, NoReturn

import torch

from . import _accelerate, _arguments, _huggingface, _jvm, _lease, _lightning, _ranks, _state
from ._agreement import Agreement, Restart, Terms
from ._batch import Batch
from ._classpath import ClassPath
from ._device import Transfer
from ._engine import Engine
from ._epoch import Epoch, Run
from ._errors import BridgeError, BridgeTypeError, ClosedError, warn, whole_number
from ._feed import Feed
from ._position import Place, Position, Progress
from ._settings import JAVA_INT_MAX, Settings
from ._source import Source
from ._stats import LoaderStats
from ._vote import Vote

_NOT_A_DATASET = (
    "A Loader takes the place of a DataLoader, and cannot go inside one: iterate over it directly, "
    "with workers= for parallelism."
)


class Loader:
    """Batches from a Java source, in place of a ``DataLoader``. Each ``for`` loop is one epoch.

    The JVM and the source start at first use.

    Args:
        source: A class name, the path of a ``.java`` file, or a live Java object.
        args: For the source's constructor.
        classpath: Jars, folders, ``"lib/*"`` or Maven coordinates.
        workers: Java threads, each with a source of its own.
        prefetch: Batches made ahead, in all. None goes by their size; with 0, Java runs only
            inside ``next()``.
        memory_limit: Bytes, or text such as ``"2GiB"``. None is a quarter of this rank's memory.
        timeout: Seconds to wait for one batch. After a ``TimeoutError``, ``next()`` may be retried.
        seed: Decides every epoch's order. It must be the same on all ranks.
        batch_size: Rows a batch on each rank, for a ``RowSource``.
        shuffle: For a ``RowSource``.
        drop_last: For a ``RowSource``: drop a short last step.
        rank: By default from ``torch.distributed``, else from the environment.
        world_size: Likewise. 1 means all the data and no collective.
        even: Stop all ranks at the same step. False delivers every sample.
        device: Where batches arrive. CUDA copies run one batch ahead, from pinned memory.
    """

    __module__ = "pybridge"

    _closed: bool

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
    ) -> None:
        settings = Settings(
            *(workers, prefetch, memory_limit, timeout, seed, batch_size, shuffle, drop_last),
            *(rank, world_size, even, device),
        )
        self.__setstate__((Source(source, args, classpath), settings, None))

    def __iter__(self) -> Iterator[Batch]:
        self._check_open()
        caller = _lightning.caller_of(self)
        if caller and not self._position.is_chosen:
            self._follow(caller)
        return Epoch(partial(self._begin, caller))

    def __len__(self) -> int:
        """This rank's batches in a whole epoch of a ``RowSource``."""
        if self._settings.batch_size is None:
            raise BridgeTypeError(f"Only a RowSource with batch_size has a len(). {_NOT_A_DATASET}")
        engine = self._engine or self._open()
        ranks = _ranks.resolve(self._settings.rank, self._settings.world_size)
        return self._steps(engine, self._settings.batch_size, ranks, 0).batches

    def __bool__(self) -> bool:
        return True

    def __getitem__(self, index: object) -> NoReturn:
        raise BridgeTypeError(f"A Loader has no items by index. {_NOT_A_DATASET}")

    def __enter__(self) -> "Loader":
        self._check_open()
        return self

    def __exit__(self, kind: object, exception: BaseException | None, traceback: object) -> None:
        try:
            self._close(hurried=isinstance(exception, KeyboardInterrupt))
        except BridgeError as error:
            if exception is None:
                raise
            warn(f"Closing the source failed too: {error}")

    def close(self) -> None:
        """Stops the workers and closes the source. Tensors that Python holds stay valid."""
        self._close(hurried=False)

    def _close(self, hurried: bool) -> None:
        if self._closed:
            return
        if self._source.live and not self._opening and not _jvm.unavailable:
            self._open(check=False)
        self._closed = True
        self._end_epoch("closed")
        if self._engine:
            self._engine.close(hurried)

    def set_epoch(self, epoch: int) -> None:
        """Sets the next epoch's number. A position loaded for that same epoch is kept."""
        epoch = whole_number("epoch", epoch, 0, JAVA_INT_MAX - 1)
        loaded = self._position.loaded
        if _huggingface.is_calling():
            epoch = self._trainer_epochs.translate(epoch, loaded)
        elif loaded and epoch < loaded.epoch:
            warn(
                f"set_epoch({epoch}) discards the loaded state, which is in epoch {loaded.epoch}, "
                "so data is repeated. To go on, count epochs from loader.state_dict()['epoch']."
            )
        self._position.set_epoch(epoch)

    def state_dict(self) -> dict[str, Any]:
        """Returns the place after the last batch received, as plain data."""
        group = _ranks.process_group()
        apart = group is not None and group.size > 1 and not self._settings.even
        return _state.save(self._identity(), self._position.reached(), group if apart else None)

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Makes the next epoch go on from a saved place."""
        version, saved, place = _state.parse(state)
        self._open()
        _state.check(saved, place, self._identity(version))
        self._position.choose(place, loaded=True)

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
        return f"Loader({self._source.label}{told}): {'closed; ' if self._closed else ''}{status}"

    def __getstate__(self) -> tuple[Source, Settings, Place | None]:
        if self._source.live:
            raise BridgeTypeError(
                "A Loader of a live Java object cannot be pickled. Pass the class's name and args."
            )
        started = self._position.current or self._position.is_chosen
        return self._source, self._settings, self._position.reached() if started else None

    def __setstate__(self, state: tuple[Source, Settings, Place | None]) -> None:
        self._source, self._settings, start = state
        self._position = Position(start)
        self._agreement = Agreement(bool(self._settings.even), self._settings.world_size != 1)
        self._trainer_epochs = _huggingface.Epochs()
        self._known_digest: str | None = None
        self._lock = threading.RLock()
        self._engine: Engine | None = None
        self._epoch: weakref.ref[Epoch] | None = None
        self._opening = False
        self._closed = False

    def _check_open(self) -> None:
        _jvm.check_available()
        if self._closed:
            raise ClosedError("The loader is closed. Make a new one.")

    def _open(self, check: bool = True) -> Engine:
        self._check_open()
        with self._lock:
            if self._engine is None:
                self._opening = True
                try:
                    recipe = self._source.load()
                    if check:
                        self._settings.check_fits(str(recipe.kind()), self._source.label)
                    self._engine = Engine(recipe, self._settings)
                finally:
                    self._opening = False
                if self._closed:  # By another thread or a signal handler, meanwhile.
                    self._engine.close()
                    self._check_open()
            return self._engine

    def _identity(self, version: int = _state.FORMAT) -> _state.Identity:
        usable = not (self._closed or self._opening or _jvm.unavailable)
        engine = self._open() if usable else self._engine
        if engine and engine.kind == "ROWS" and usable:
            engine.size()
        known = engine and (engine.kind != "ROWS" or engine.rows is not None)
        return _state.Identity(
            source=engine.name if engine and known else None,
            rows=engine.rows if engine else None,
            args=_arguments.format1_digest(self._source.args) if version == 1 else self._digest(),
            seed=self._settings.seed,
            shuffle=self._settings.shuffle,
        )

    def _digest(self) -> str:
        """Making it takes a JVM, which a loader that was closed unused may not have."""
        if self._known_digest is None and _jvm.is_ready() and not _jvm.unavailable:
            self._known_digest = _arguments.digest(self._source.args)
        return self._known_digest or _state.ANY_ARGS

    def _steps(
        self, engine: Engine, batch_size: int, ranks: _ranks.Ranks, position: int
    ) -> _ranks.RowSteps:
        drop_last, even = self._settings.drop_last, self._settings.even
        return _ranks.RowSteps(engine.size(), position, batch_size, ranks, drop_last, even)

    def _follow(self, caller: _lightning.Caller) -> None:
        last = self._position.current
        if last is None and caller.unloaded_state is not None:
            self.load_state_dict(caller.unloaded_state)
        elif last is None:
            self._position.set_epoch(caller.epoch)
        elif last.ahead and last.received and last.place() == last.start:
            # It read ahead into an epoch and now starts over, with none of it used.
            self._position.choose(last.start)

    def _end_epoch(self, why: str) -> None:
        if epoch := self._epoch and self._epoch():
            epoch.end(why)

    def _begin(self, caller: _lightning.Caller | None, epoch: Epoch) -> Run:
        engine, settings = self._open(), self._settings
        ranks = _ranks.resolve(settings.rank, settings.world_size)
        with self._lock:
            start, steps, votes = self._position.upcoming(), None, False
            if settings.batch_size is not None:
                steps = self._steps(engine, settings.batch_size, ranks, start.position)
                _ranks.warn_of_dropped_rows(steps)
            else:
                _ranks.check_shardable(engine.kind, engine.name, ranks.size * settings.workers)
                _state.check_rotation(start, ranks.size, settings.workers)
                votes = settings.even and _ranks.can_vote(ranks)
            _state.check_rank(start, ranks.rank)
            own = ranks.rank if ranks.size > 1 and not (steps or votes) else None
            start = replace(start, world_size=ranks.size, workers=settings.workers, rank=own)
            progress = Progress(start, steps, ahead=caller.batches_ahead() if caller else None)
            restart = self._restart_check(progress)
            if self._epoch is None or self._epoch() is not epoch:
                self._end_epoch("replaced")
                self._epoch = weakref.ref(epoch)
            hand_off = engine.begin(progress, ranks, exact=votes or ranks.size == 1)
            _lease.watch(epoch, int(hand_off.lease()))
            feed = Feed(hand_off)
            batches = Transfer(feed, engine.device) if engine.device else feed
            vote = Vote(start) if votes else None
            agree = self._agreement.check_for(partial(self._terms, engine, start), ranks)
            run = Run(progress, feed, batches, settings.patience, vote, restart, agree)
            run.on_end = _accelerate.announce(epoch)
            # Last, so that a start that was interrupted can be tried again at the same place.
            self._position.begin(progress, epoch, run)
        return run

    def _terms(self, engine: Engine, start: Place) -> Terms:
        """What would repeat or drop samples if it differed between ranks."""
        settings = self._settings
        shared: dict[str, object] = {}
        if engine.rows is None:
            shared |= {"seed": settings.seed, "workers": settings.workers}
        else:
            # Workers never change a RowSource's order, and the seed and epoch only a shuffled one.
            shared |= {"size": engine.rows, "batch_size": settings.batch_size}
            shared |= {"shuffle": settings.shuffle, "drop_last": settings.drop_last}
            if settings.shuffle:
                shared["seed"] = settings.seed
            if settings.even:
                shared["position"] = start.position
            if settings.even and settings.shuffle:
                shared["epoch"] = start.epoch
        return Terms(engine.name, self._digest(), shared)

    def _restart_check(self, progress: Progress) -> Restart | None:
        last, steps = self._position.current, progress.steps
        if not (last and last.steps and steps and self._settings.shuffle and self._settings.even):
            return None
        abandoned = last.received < last.steps.batches and not self._position.is_chosen
        return Restart.among(steps.ranks, progress.start.epoch, steps.size) if abandoned else None
