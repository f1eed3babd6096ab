"""Peak memory, from the tensors that a pass touches: the same on any device, whatever ran before."""

import weakref
from collections.abc import Callable, Iterable
from contextlib import nullcontext
from typing import Any

from torch import Tensor, nn

from ...registry.options import leaves

try:  # Documented, but under a private name.
    from torch.utils._python_dispatch import TorchDispatchMode
except ImportError:
    TorchDispatchMode = nullcontext  # type: ignore[assignment, misc]


def peak_memory(model: nn.Module, example: Tensor) -> int:
    """Bytes of the weights, the input, kept filters and buffers, and the most intermediate tensors alive at once.

    It is 0 if this torch cannot tell.
    """
    ledger = _Ledger()
    ledger.held = ledger.enter([example, *model.parameters(), *model.buffers()], temporary=False)
    with ledger:
        model(example)
    return 0 if issubclass(TorchDispatchMode, nullcontext) else ledger.held + ledger.peak


class _Ledger(TorchDispatchMode):
    def __init__(self) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.held = self.alive = self.peak = 0
        self.known: dict[int, weakref.ref[Any]] = {}

    def __torch_dispatch__(
        self, func: Callable[..., Any], types: Iterable[type], args: Any = (), kwargs: Any = None
    ) -> Any:
        # An argument that no earlier operation made was there before the pass, unless it comes from NumPy or a list.
        if "lift_fresh" not in str(func):
            self.held += self.enter((args, kwargs), temporary=False)
        result = func(*args, **(kwargs or {}))
        made = self.enter(result, temporary=True)
        self.alive += made
        self.peak = max(self.peak, self.alive)
        return result

    def enter(self, values: Any, *, temporary: bool) -> int:
        """The bytes of the storages among `values` that are new to the ledger."""
        total = 0
        for value in leaves(values):
            if isinstance(value, Tensor) and not value.is_sparse and id(value.untyped_storage()) not in self.known:
                storage = value.untyped_storage()
                total += storage.nbytes()
                self.known[id(storage)] = weakref.ref(storage, self._release(id(storage), storage.nbytes() * temporary))
        return total

    def _release(self, key: int, size: int) -> Callable[[Any], None]:
        def release(_: Any) -> None:
            del self.known[key]
            self.alive -= size

        return release
