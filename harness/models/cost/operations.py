"""The cost of each traced operation, in multiply-accumulates (MACs), from the shapes of its inputs and outputs.

A real multiplication, addition or function value counts as one. Moving, selecting and comparing values is free.
"""

from collections.abc import Callable
from math import log2, prod
from typing import Any

from fvcore.nn import jit_handles
from fvcore.nn.jit_handles import get_shape

Value = Any
"""A value in a TorchScript graph."""
Handler = Callable[[list[Value], list[Value]], float]


def _size(value: Value) -> int:
    return int(prod(get_shape(value)))


def _reals(value: Value) -> int:
    """Real numbers per element."""
    return 2 if value.isCompleteTensor() and value.type().dtype().is_complex else 1


def _each_output(cost: float) -> Handler:
    return lambda inputs, outputs: cost * _size(outputs[0]) * _reals(outputs[0])


def _each_input(cost: float) -> Handler:
    return lambda inputs, outputs: cost * _size(inputs[0]) * _reals(inputs[0])


def _multiplication(inputs: list[Value], outputs: list[Value]) -> float:
    return _size(outputs[0]) * _reals(inputs[0]) * _reals(inputs[1])


def _modulus(inputs: list[Value], outputs: list[Value]) -> float:
    return 3 * _size(inputs[0]) if _reals(inputs[0]) == 2 else 0


def _pooling(inputs: list[Value], outputs: list[Value]) -> float:
    kernel = [side.toIValue() for side in inputs[1].node().inputs()] or inputs[1].toIValue()
    return _size(outputs[0]) * int(prod(kernel) if len(kernel) > 1 else kernel[0] ** 2)


def _batch_norm(inputs: list[Value], outputs: list[Value]) -> float:
    """Free with stored statistics, since they fold into the layer before."""
    return 5 * _size(inputs[0]) if inputs[5].toIValue() else 0


def _fft(inputs: list[Value], outputs: list[Value]) -> float:
    """The usual 5 n log2 n floating-point operations, two to a MAC; half of that with real input or output."""
    name = outputs[0].node().kind()
    axes = inputs[2].toIValue()
    if inputs[2].node().kind() == "prim::ListConstruct":
        axes = [axis.toIValue() for axis in inputs[2].node().inputs()]
    shape = get_shape(outputs[0])
    if axes is None:
        axes = range(-len(list(inputs[1].node().inputs()) or shape), 0)
    axes = [axes] if isinstance(axes, int) else list(axes)
    if "_rfft" in name or "ihfft" in name:
        last, given = axes[-1], get_shape(inputs[0])[axes[-1]]
        shape[last] = given if given // 2 + 1 == shape[last] else 2 * (shape[last] - 1)
    halved = "rfft" in name or "hfft" in name or _reals(inputs[0]) == 1
    return float((1.25 if halved else 2.5) * prod(shape) * log2(prod(shape[axis] for axis in axes)))


def _convolution(inputs: list[Value], outputs: list[Value]) -> float:
    transposed = len(inputs) > 7 and inputs[6].toIValue()
    shapes = get_shape(inputs[0]), get_shape(inputs[1]), get_shape(outputs[0])
    return float(jit_handles.conv_flop_count(*shapes, transposed) * _reals(inputs[0]) * _reals(inputs[1]))


def _matrix_product(left: int) -> Handler:
    # Taken from the output, since fvcore's own rule misses a left operand that broadcasts.
    return lambda inputs, outputs: _size(outputs[0]) * get_shape(inputs[left])[-1] * _reals(outputs[0]) ** 2


def _attention(inputs: list[Value], outputs: list[Value]) -> float:
    query, key, value = (get_shape(operand) for operand in inputs[:3])
    return float(prod(query[:-1]) * key[-2] * (query[-1] + value[-1]))


def _named(names: str, handler: Handler) -> dict[str, Handler]:
    return {f"aten::{name}{in_place}": handler for name in names.split() for in_place in ("", "_")}


PRODUCTS: dict[str, tuple[Handler, slice]] = {
    "aten::_convolution": (_convolution, slice(2)),
    "aten::_convolution_mode": (_convolution, slice(2)),
    "aten::scaled_dot_product_attention": (_attention, slice(2)),
    "aten::einsum": (jit_handles.einsum_flop_jit, slice(1, 2)),
    **{name: (rule, slice(2)) for name, rule in _named("linear matmul mm bmm mv", _matrix_product(0)).items()},
    **{name: (rule, slice(1, 3)) for name, rule in _named("addmm baddbmm", _matrix_product(1)).items()},
}
"""Convolutions and matrix products, each with the place of its factors among its inputs."""

OTHERS: dict[str, Handler] = {
    **_named(
        "add sub rsub pow square sqrt rsqrt reciprocal exp exp2 expm1 log log2 log10 log1p sin cos tan atan atan2 "
        "arctan2 acos asin angle erf sigmoid tanh gelu silu mish elu selu celu softplus leaky_relu prelu hardswish "
        "hardsigmoid log_sigmoid softshrink addcmul addcdiv cumsum",
        _each_output(1),
    ),
    **_named("mul multiply outer div true_divide", _multiplication),
    **_named("abs", _modulus),
    **_named("lerp polar", _each_output(2)),
    **_named("hypot softmax log_softmax", _each_output(3)),
    **_named("upsample_bilinear2d _upsample_bilinear2d_aa grid_sampler", _each_output(4)),
    **_named("upsample_bicubic2d _upsample_bicubic2d_aa", _each_output(16)),
    **_named("layer_norm group_norm instance_norm rms_norm", _each_output(5)),
    **_named("sum mean prod dot vdot norm linalg_norm linalg_vector_norm frobenius_norm", _each_input(1)),
    **_named("adaptive_avg_pool1d adaptive_avg_pool2d col2im", _each_input(1)),
    **_named("var std var_mean std_mean", _each_input(2)),
    **_named("index_add scatter_add", lambda inputs, outputs: _size(inputs[3]) * _reals(inputs[3])),
    **_named("cdist", _matrix_product(0)),
    **_named("avg_pool2d", _pooling),
    **_named("batch_norm", _batch_norm),
    **{
        f"aten::fft_{inverse}{kind}fft{axes}": _fft
        for inverse in ("", "i")
        for kind in ("", "r", "h")
        for axes in ("", "2", "n")
    },
    **_named(
        "_conj alias all amax amin any argmax argmin as_strided bitwise_and bitwise_or broadcast_tensors broadcast_to "
        "ceil clamp_max clamp_min clip clone complex conj conj_physical copysign diagonal dropout embedding empty_like "
        "empty_strided expand_as eye feature_dropout fft_fftshift fft_ifftshift fill flip hardtanh im2col imag "
        "index_copy index_put index_select isfinite isinf isnan le lift_fresh linspace logical_and logical_not "
        "logical_or lt masked_fill max_pool2d max_pool2d_with_indices adaptive_max_pool2d maximum meshgrid min minimum "
        "moveaxis movedim mT nan_to_num ne neg new_ones numel numpy_T ones_like pad pixel_shuffle pixel_unshuffle rand "
        "rand_like randn randn_like randperm real reflection_pad2d relu6 repeat repeat_interleave replication_pad2d "
        "reshape_as resolve_conj resolve_neg rot90 round sign squeeze swapaxes tensor_split threshold tile unflatten "
        "unfold upsample_nearest2d _upsample_nearest_exact2d view_as view_as_complex view_as_real where zero "
        "hardshrink concat __or__ __invert__ argsort sort topk scatter take_along_dim",
        lambda inputs, outputs: 0,
    ),
}
"""Everything else that is known, beyond the operations that fvcore itself takes as free."""
