"""The program that builds one recorded step: `python -m rlexp.learning.builder SOURCE THREADS`.

It runs apart from training, so that builds go side by side and their memory is given back.
"""

import gc
import runpy
import sys
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from rlexp.learning import tracing

# BLAS is slow when one side of a product is this thin, as in a network's first and last layers.
_THIN = 8
# With this few multiplications, as in acting, calling BLAS costs more than it saves.
_TINY = 1 << 16
# From this many, oneDNN repays the 10 µs that a call to it costs.
_WIDE = 1 << 21

# tanh(x) = x P(x²) / Q(x²), highest power first: a minimax fit on [-8, 8], good to float32.
_TANH_P = 1.52926422e-08, 2.19392514e-05, 0.00357432092, 0.134468017, 1.0
_TANH_Q = 8.54776746e-07, 0.000341573112, 0.0261748326, 0.46780131, 1.0


def tanh(x: Tensor) -> Any:
    if x.dtype != torch.float32:
        return NotImplemented
    x = x.clamp(-8, 8)
    return tracing.stored(x * _polynomial(_TANH_P, x * x) / _polynomial(_TANH_Q, x * x))


def _polynomial(coefficients: tuple[float, ...], x: Tensor) -> Any:
    value: Any = coefficients[0]
    for coefficient in coefficients[1:]:
        value = value * x + coefficient
    return value


def thin_product(a: Tensor, b: Tensor) -> Any:
    """Unroll the thin side, so that each loop runs along contiguous memory and can be fused."""
    (rows, inner), columns = a.shape, b.shape[1]
    if inner <= _THIN:
        b = b if b.stride(1) == 1 else tracing.stored(b)
        return sum(a[:, k, None] * b[k] for k in range(inner))
    if columns <= _THIN and a.stride(0) == 1:
        return torch.stack([(a.T * b[:, j, None]).sum(0) for j in range(columns)], 1)
    if columns <= _THIN:
        return torch.stack([(a * b[:, j]).sum(1) for j in range(columns)], 1)
    if rows <= _THIN and b.stride(1) == 1:
        return torch.stack([(a[i, :, None] * b).sum(0) for i in range(rows)])
    if rows * inner * columns <= _TINY and a.stride(1) == b.stride(0) == 1:
        return (a[:, None] * b.T).sum(-1)
    return NotImplemented


def product(a: Tensor, b: Tensor) -> Any:
    thin = thin_product(a, b)
    if thin is NotImplemented and a.numel() * b.shape[1] >= _WIDE and _onednn_is_faster():
        return tracing.onednn_product(a, b) if a.dtype == torch.float32 else NotImplemented
    return thin


def _onednn_is_faster() -> bool:
    """torch's BLAS is Intel's, which leaves half of an AMD processor's vectors unused."""
    name = str(torch.cpu.get_capabilities().get("cpu_name"))
    return "AMD" in name and torch.backends.mkldnn.is_available()


def biased_product(bias: Tensor, a: Tensor, b: Tensor, beta: float = 1, alpha: float = 1) -> Any:
    """Add the bias apart from the product, where it fuses with the activation."""
    if (beta, alpha) != (1, 1):
        return NotImplemented
    own = product(a, b)
    return (a @ b if own is NotImplemented else own) + bias


REWRITES: dict[Any, Any] = {
    torch.ops.aten.tanh.default: tanh,
    torch.ops.aten.mm.default: product,
    torch.ops.aten.addmm.default: biased_product,
}


def main(source: Path, threads: int) -> None:
    gc.disable()  # a short life full of imports
    torch.set_num_threads(threads)
    program = runpy.run_path(str(source))
    inputs = [torch.zeros(shape, dtype=dtype) for dtype, shape in program["LAYOUTS"]]
    tracing.build(program["step"], inputs, REWRITES, source.with_suffix(".so"))


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]))
