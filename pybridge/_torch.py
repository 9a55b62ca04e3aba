"""Every use of torch's private names. If one goes away, its user here falls back or raises."""

from collections.abc import Callable, Sequence
from functools import partial
from importlib import import_module
from typing import Any

import torch

from ._errors import BridgeError, warn


def register_container(
    kind: type,
    flatten: Callable[[Any], tuple[list[Any], list[str]]],
    unflatten: Callable[[Any, list[str]], Any],
) -> None:
    """Makes a class a pytree node, so that ``torch.compile`` and DDP find the tensors in it.

    ``flatten`` returns the values and their names: a dict's keys, or else attributes.
    """
    try:
        pytree = import_module("torch.utils._pytree")
        is_dict = issubclass(kind, dict)
        key = pytree.MappingKey if is_dict else pytree.GetAttrKey

        def without_keys(node: Any) -> tuple[list[Any], Any]:
            values, names = flatten(node)
            return values, names if is_dict else None

        def with_keys(node: Any) -> tuple[list[Any], Any]:
            values, names = flatten(node)
            pairs = list(zip(map(key, names), values, strict=True))
            return pairs, names if is_dict else None

        pytree.register_pytree_node(
            kind,
            without_keys,
            unflatten,
            serialized_type_name=f"pybridge.{kind.__name__}",
            flatten_with_keys_fn=with_keys,
        )
    except (ImportError, AttributeError, TypeError) as error:
        lost = f"torch.compile and DDP may not find the tensors in a {kind.__name__}"
        warn(_changed(error, lost))


def may_be_profiling() -> bool:
    """False only if no profiler runs, when ``record_function`` would cost time for nothing."""
    try:
        return torch._C._autograd._profiler_enabled()
    except AttributeError:
        return True


def all_gather_call(group: Any, output: torch.Tensor, own: torch.Tensor) -> Callable[[], Any]:
    """What starts gathering every rank's ``own`` into ``output``, and returns torch's ``Work``."""
    if hasattr(group, "_allgather_base"):
        return partial(group._allgather_base, output, own)
    # The views live as long as output: a gloo thread that freed one would need the GIL.
    parts = vars(output)["parts"] = list(output.chunk(len(output) // len(own)))
    return partial(group.allgather, [parts], [own])


def default_store() -> Any:
    """The store of the default process group."""
    dist: Any = torch.distributed
    try:
        if hasattr(dist.distributed_c10d, "_get_default_store"):
            return dist.distributed_c10d._get_default_store()
        return dist.group.WORLD.get_group_store()
    except AttributeError as error:
        lost = "the ranks can neither vote nor compare their settings"
        raise BridgeError(_changed(error, lost)) from error


def guard_storage_sharing(guarded: Callable[[Any], Any]) -> None:
    """Decorates the methods that move a storage into shared memory."""
    names = "_share_fd_cpu_", "_share_filename_cpu_"
    try:
        methods = {name: getattr(torch.UntypedStorage, name) for name in names}
    except AttributeError as error:
        lost = "nothing can be lent to Java: sharing it with another process could free it"
        raise BridgeError(_changed(error, lost)) from error
    for name, method in methods.items():
        setattr(torch.UntypedStorage, name, guarded(method))


def stream_handle_getter() -> Callable[[int], int]:
    """Returns a function from a GPU's index to the handle of its current stream.

    The public way makes a ``Stream``, which takes as long as starting a small copy.
    """
    fast: Callable[[int], int] | None = getattr(torch._C, "_cuda_getCurrentRawStream", None)
    return fast or (lambda index: torch.cuda.current_stream(index).cuda_stream)


def clone_together(tensors: list[torch.Tensor]) -> Sequence[torch.Tensor]:
    """Clones tensors of one dtype with a kernel or two. The caller must have a fallback."""
    if hasattr(torch, "_foreach_clone"):
        return torch._foreach_clone(tensors)
    clones = torch._foreach_mul(tensors, True)
    if tensors[0].is_floating_point():
        torch._foreach_copy_(clones, tensors)  # The product changes the bits of a NaN.
    return clones


def _changed(error: Exception, consequence: str) -> str:
    return (
        f"torch {torch.__version__} has changed inside ({error}), so {consequence}. "
        "Install a torch from 2.4 to 2.16, which are known to work."
    )
