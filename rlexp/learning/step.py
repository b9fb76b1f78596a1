"""A torch method of fixed shape, called with NumPy arrays. It runs eagerly until compiled."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor

from rlexp.core.trees import Array, Tree, leaves, map_leaves

Metrics = dict[str, float]
_BYTES_GATHERED = 1 << 18  # stays in the processor's cache


class Step:
    """Arguments are copied into tensors that the step owns, laid out like the examples. Compiled
    code checks nothing, so this is what keeps a wrong shape, type or stride away from it.
    """

    def __init__(self, method: Callable[..., Any], *examples: Tree) -> None:
        self.method = method
        self.inputs = map_leaves(torch.tensor, examples)
        self.move_to(torch.device("cpu"))

    def move_to(self, device: torch.device) -> None:
        self.device = device
        self._on_gpu = device.type == "cuda"
        if self._on_gpu:
            self.inputs = map_leaves(Tensor.pin_memory, self.inputs)
        self._slots = [tensor.numpy() for tensor in leaves(self.inputs)]
        self._shapes = [slot.shape for slot in self._slots]
        self.compiled: Callable[[], Tensor] | None = None

    def evaluate(self) -> Tensor:
        """Run the method itself on the current inputs."""
        with torch.no_grad():
            return self.method(*self._arguments())

    def __call__(self, *arguments: Tree) -> Any:
        arrays = leaves(arguments)
        self._check([array.shape for array in arrays])
        for slot, array in zip(self._slots, arrays, strict=True):
            np.copyto(slot, array)
        return self._run()

    def each(self, batches: Array, gather: Callable[[Array], tuple[Tree, ...]]) -> Iterator[Any]:
        """Run once for each line of row numbers in `batches`.

        `gather` turns several lines at a time into arguments, which is faster than one by one.
        """
        at_once = max(1, _BYTES_GATHERED // sum(slot.nbytes for slot in self._slots))
        for start in range(0, len(batches), at_once):
            arrays = leaves(gather(batches[start : start + at_once]))
            self._check([array.shape[1:] for array in arrays])
            pairs = [
                (slot, array.astype(slot.dtype, casting="same_kind", copy=False))
                for slot, array in zip(self._slots, arrays, strict=True)
            ]
            for line in range(len(arrays[0])):
                for slot, array in pairs:
                    slot[...] = array[line]
                yield self._run()

    def _arguments(self) -> Tree:
        return map_leaves(lambda tensor: tensor.to(self.device, non_blocking=True), self.inputs)

    def _check(self, shapes: list[tuple[int, ...]]) -> None:
        if shapes != self._shapes:
            raise ValueError(
                f"{self.method.__name__} takes the shapes {self._shapes}, not {shapes}"
            )

    def _run(self) -> Any:
        return (self.compiled or self.evaluate)().numpy(force=self._on_gpu)

    def __setstate__(self, state: dict[str, Any]) -> None:
        # A copy must not go on writing to the original's tensors.
        vars(self).update(state)
        self.move_to(self.device)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"compiled": None}


class Update(Step):
    """A step that learns, and returns named scalars to be logged."""

    def __init__(
        self,
        method: Callable[..., dict[str, Tensor]],
        set_training: Callable[[bool], None],
        *examples: Tree,
    ) -> None:
        super().__init__(method, *examples)
        self.set_training = set_training
        self.names: list[str] = []

    def evaluate(self) -> Tensor:
        self.set_training(True)
        try:
            with torch.enable_grad():
                metrics = self.method(*self._arguments())
        finally:
            self.set_training(False)
        self.names = list(metrics)
        return torch.stack([value.detach() for value in metrics.values()])

    def _run(self) -> Metrics:
        values = (self.compiled or self.evaluate)().tolist()
        return dict(zip(self.names, values, strict=True))


def run_eagerly(method: Callable[..., Tensor], device: torch.device, *arguments: Tree) -> Array:
    """For work that is rare or has no fixed shape."""
    with torch.inference_mode():
        tensors = map_leaves(lambda array: torch.from_numpy(array).to(device), arguments)
        return method(*tensors).cpu().numpy()
