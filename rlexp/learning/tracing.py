"""Recording a step as a program, and building and loading it with AOTInductor.

This is the one file that uses torch's private interfaces.
"""

import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode

aten = torch.ops.aten
# Written as reshapes, because the compiler may lay a convolution's result out differently.
_VIEWS = (aten.view.default, aten._unsafe_view.default)
_SHAPED_BY_DATA = (aten.nonzero.default, aten.masked_select.default)


class CannotCompile(Exception):
    """Its message completes the sentence "The step cannot be compiled: ..."."""


class _NoPeeking(TorchFunctionMode):
    """These read a tensor without an operation that a recording would see."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func in (Tensor.numpy, Tensor.tolist, Tensor.__array__):
            raise CannotCompile("it turns a tensor into Python or NumPy values")
        return func(*args, **kwargs or {})


class Recording(TorchDispatchMode):
    """Every tensor operation of one eager run, backward pass included, as Python source.

    Tensors that existed before the run become the program's inputs, one for each block of memory,
    so weights, optimiser state and arguments need no declaring and none turns into a constant.
    Recording takes milliseconds. It is done on every run, so a cache keyed by it cannot go stale.
    """

    def __init__(self, run: Callable[[], list[Tensor]]) -> None:
        super().__init__()
        self.inputs: list[Tensor] = []
        self._originals: list[Tensor] = []
        self._blocks: dict[int, int] = {}  # from a block of memory to its place among the inputs
        self._names: dict[Tensor, str] = {}
        self._lines: list[str] = []
        # oneDNN's fused recurrent operators build, and then fail to run.
        without_onednn = torch.backends.mkldnn.flags(enabled=False, allow_tf32=None)
        with self.undone(), without_onednn, _NoPeeking(), self:
            outputs = run()
        layouts = [(tensor.dtype, tuple(tensor.shape)) for tensor in self.inputs]
        body = "\n    ".join([*self._lines, f"return {self._spell(outputs)}"])
        self.source = (
            "import torch\nfrom math import inf, nan\nfrom torch import device\n"
            f"LAYOUTS = {layouts}\ndef step(*inputs):\n    {body}\n"
        )
        self._names.clear()

    @contextmanager
    def undone(self) -> Iterator[None]:
        """Put the inputs and the random state back afterwards."""
        gpus = [torch.cuda.current_device()] if torch.cuda.is_initialized() else []
        try:
            with torch.random.fork_rng(devices=gpus):
                yield
        finally:
            for tensor, original in zip(self.inputs, self._originals, strict=True):
                tensor.copy_(original)

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # the default imports all of Dynamo, which takes over a second

    def __torch_dispatch__(self, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if torch.Tag.data_dependent_output in op.tags or op in _SHAPED_BY_DATA:
            raise CannotCompile(f"what it does depends on a tensor's values ({op})")
        if op is aten.lift_fresh.default:
            with torch._C.DisableTorchFunction():  # a constant, which `_NoPeeking` need not guard
                call = f"torch.tensor({args[0].tolist()}, dtype={args[0].dtype})"
        else:
            named = [f"{key}={self._spell(value)}" for key, value in kwargs.items()]
            written = aten.reshape.default if op in _VIEWS else op
            call = f"torch.ops.{written}({', '.join([*map(self._spell, args), *named])})"
        result = op(*args, **kwargs)
        name = self._assign(call)
        if isinstance(result, Tensor):
            self._names[result] = name
        elif isinstance(result, tuple | list):
            self._names.update({part: f"{name}[{index}]" for index, part in enumerate(result)})
        return result

    def _assign(self, expression: str) -> str:
        name = f"v{len(self._lines)}"
        self._lines.append(f"{name} = {expression}")
        return name

    def _spell(self, value: Any) -> str:
        if isinstance(value, tuple | list):
            return f"[{', '.join(map(self._spell, value))}]"
        if not isinstance(value, Tensor):
            return repr(value)
        if value not in self._names:
            self._names[value] = self._as_input(value)
        return self._names[value]

    def _as_input(self, tensor: Tensor) -> str:
        memory = tensor.untyped_storage()
        if memory._cdata not in self._blocks:
            self._blocks[memory._cdata] = len(self.inputs)
            whole = tensor.nbytes == memory.nbytes() and tensor.is_contiguous()
            self.inputs.append(tensor.detach() if whole else tensor.new_empty(0).set_(memory))
            self._originals.append(self.inputs[-1].clone())
        index = self._blocks[memory._cdata]
        block, layout = self.inputs[index], (tuple(tensor.shape), tensor.stride())
        if layout == (block.shape, block.stride()):
            return f"inputs[{index}]"
        return self._assign(f"inputs[{index}].as_strided(*{layout}, {tensor.storage_offset()})")


def build(
    step: Callable[..., Any],
    inputs: list[Tensor],
    rewrites: dict[Any, Callable[..., Any]],
    library: Path,
) -> None:
    from torch._inductor import aot_compile
    from torch.fx.experimental.proxy_tensor import make_fx

    options = {
        "fallback_random": True,  # dropout draws the same numbers as it does eagerly
        "memory_planning": True,
        "cpp.enable_floating_point_contract_flag": "fast",
        # These three only save build time.
        "cpp.vec_isa_ok": True,
        "aot_inductor.precompile_headers": False,
        "aot_inductor.enable_line_tables": False,
    }
    graph = make_fx(step, rewrites, tracing_mode="fake")(*inputs)
    shutil.move(str(aot_compile(graph, tuple(inputs), options=options)), library)


def stored(tensor: Tensor) -> Tensor:
    """A contiguous copy in memory. Left alone, Inductor would work it out again at every use."""
    from torch._inductor.inductor_prims import force_stride_order

    return force_stride_order(tensor, torch.empty(tensor.shape, device="meta").stride())


def onednn_product(a: Tensor, b: Tensor) -> Tensor:
    """Inductor would call oneDNN only for constant weights, and would first copy them."""
    from torch._inductor import ir, lowering, mkldnn_ir

    def call(inputs: Any, weights: Any, *_: Any) -> Any:
        linear = mkldnn_ir.LinearUnary
        inputs = linear.require_contiguous(linear.realize_input(inputs))
        weights = linear.require_stride1(linear.realize_input(weights))
        shape = [inputs.get_size()[0], weights.get_size()[0]]
        layout = ir.FixedLayout(torch.device("cpu"), torch.float32, shape)
        node = linear(layout, [inputs, weights], [None, "none", [-1], ""])
        return ir.TensorBox.create(mkldnn_ir._create_output_node(node))

    operator = torch.ops.mkldnn._linear_pointwise.default
    lowering.lowerings[operator] = call
    return operator(a, b.T, None, "none", [], "")


def load(library: Path, inputs: list[Tensor]) -> Callable[[], list[Tensor]]:
    # The public loader takes 35-50 µs longer for each call.
    run = torch._C._aoti.AOTIModelContainerRunnerCpu(str(library), 1).run
    return lambda: run(inputs)
