"""Each ONNX operator of floats, between DequantizeLinear and QuantizeLinear, and in doubles."""

import re
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pytest
from conftest import SOURCE
from onnx.reference import ReferenceEvaluator
from runtimes import OnnxGraph, check

IMAGE = (1, 4, 5, 6)
MATRIX = (4, 6)


@dataclass(frozen=True)
class Weights:
    """A constant of this shape, which is quantized as inputs are."""

    shape: tuple[int, ...]


@dataclass(frozen=True)
class Example:
    """A tuple among the inputs is the shape of a varying one. Anything else but Weights is a constant as it is."""

    inputs: list[Any] = field(default_factory=lambda: [IMAGE])
    attributes: dict[str, Any] = field(default_factory=dict)
    opset: int = 21
    is_positive: bool = False


UNARY = """Abs Ceil Celu Cos Cosh Dropout Elu Erf Exp Flatten Floor Gelu GlobalAveragePool GlobalMaxPool HardSigmoid
HardSwish Hardmax Identity LeakyRelu LogSoftmax LpNormalization Mish Neg Relu Round Selu Shrink Sigmoid Sign Sin Sinh
Softmax Softplus Softsign Squeeze Tan Tanh ThresholdedRelu Transpose Trilu"""
BINARY = "Add Max Mean Min Mul PRelu Sub Sum"
REDUCTIONS = "L1 L2 LogSum LogSumExp Max Mean Min Prod Sum SumSquare"
CHANNELS = Weights((4,))
PLACES = np.array([[3, 0, 1, 2, 0, 1]])

EXAMPLES = {
    **{name: Example() for name in UNARY.split()},
    **{name: Example([IMAGE, IMAGE]) for name in BINARY.split()},
    **{name: Example(is_positive=True) for name in ("Log", "Reciprocal", "Sqrt")},
    **{name: Example([IMAGE, IMAGE], is_positive=True) for name in ("Div", "Pow")},
    **{f"Reduce{name}": Example([IMAGE, [1]], is_positive=name == "LogSum") for name in REDUCTIONS.split()},
    **{name: Example(attributes={"kernel_shape": [2, 3]}) for name in ("AveragePool", "MaxPool")},
    **{
        name: Example([(3, 1, 4), Weights((1, gates * 2, 4)), Weights((1, gates * 2, 2))], {"hidden_size": 2})
        for name, gates in {"RNN": 1, "GRU": 3, "LSTM": 4}.items()
    },
    **{name: Example() for name in ("Asinh", "Atan", "GlobalLpPool")},
    "AffineGrid": Example([(2, 2, 3), [2, 1, 4, 5]]),
    "CenterCropPad": Example([MATRIX, [7, 3]]),
    "Col2Im": Example([(1, 8, 6), [3, 4], [2, 2]]),
    "DeformConv": Example([IMAGE, Weights((3, 4, 2, 2)), (1, 8, 4, 5)]),
    "Det": Example([(5, 3, 3)]),
    "GridSample": Example([IMAGE, (1, 3, 4, 2)]),
    "LpPool": Example(attributes={"kernel_shape": [2, 3]}),
    "MaxUnpool": Example([(1, 1, 4), PLACES[:, None, :4]], {"kernel_shape": [2]}),
    "MeanVarianceNormalization": Example(),
    "NegativeLogLikelihoodLoss": Example([MATRIX, PLACES[0, :4]]),
    "ReverseSequence": Example([MATRIX, PLACES[0] + 1]),
    "RoiAlign": Example([IMAGE, np.array([[1, 0, 4, 3.5]], np.float32), [0]]),
    "SoftmaxCrossEntropyLoss": Example([MATRIX, PLACES[0, :4]]),
    "Attention": Example([IMAGE, IMAGE, IMAGE], {"is_causal": 1}, opset=23),
    "BatchNormalization": Example([IMAGE, *[CHANNELS] * 4], is_positive=True),
    "CastLike": Example([IMAGE, IMAGE]),
    "Clip": Example([IMAGE, np.float32(-0.5), np.float32(0.75)]),
    "Concat": Example([IMAGE, IMAGE], {"axis": 1}),
    "Conv": Example([IMAGE, Weights((3, 4, 2, 2)), Weights((3,))]),
    "ConvTranspose": Example([IMAGE, Weights((4, 3, 3, 3)), Weights((3,))], {"strides": [2, 2]}),
    "CumSum": Example([IMAGE, 1]),
    "Compress": Example([MATRIX, [True, False, True]], {"axis": 0}),
    "DFT": Example([(2, 6, 2)]),
    "STFT": Example([(1, 20, 1), 4, Weights((8,))]),
    "Unique": Example([MATRIX]),
    "DepthToSpace": Example(attributes={"blocksize": 2}),
    "Einsum": Example([MATRIX, MATRIX], {"equation": "ij,kj->ik"}),
    "Expand": Example([IMAGE, [2, 1, 1, 1]]),
    "EyeLike": Example([MATRIX]),
    "Gather": Example([MATRIX, PLACES]),
    "GatherElements": Example([MATRIX, PLACES]),
    "GatherND": Example([MATRIX, PLACES.reshape(3, 2)]),
    "Gemm": Example([MATRIX, Weights((6, 4)), CHANNELS]),
    "GroupNormalization": Example([IMAGE, CHANNELS, CHANNELS], {"num_groups": 2}),
    "InstanceNormalization": Example([IMAGE, CHANNELS, CHANNELS]),
    "LRN": Example(attributes={"size": 3, "alpha": 0.75}),
    "LayerNormalization": Example([IMAGE, Weights((6,)), Weights((6,))]),
    "MatMul": Example([IMAGE, (1, 4, 6, 3)]),
    "Mod": Example([IMAGE, IMAGE], {"fmod": 1}, is_positive=True),
    "OneHot": Example([PLACES, 4, (2,)]),
    "Pad": Example([MATRIX, [1, 0, 2, 1], np.float32(0.3)]),
    "RMSNormalization": Example([IMAGE, Weights((6,))], opset=23),
    "Reshape": Example([IMAGE, [2, -1]]),
    "Resize": Example([IMAGE, "", "", [1, 4, 10, 12]], {"mode": "linear"}),
    "RotaryEmbedding": Example([IMAGE, (1, 5, 3), (1, 5, 3)], opset=23),
    "Scatter": Example([MATRIX, PLACES, (1, 6)], opset=10),
    "ScatterElements": Example([MATRIX, PLACES, (1, 6)], {"reduction": "add"}),
    "ScatterND": Example([MATRIX, [[2]], (1, 6)]),
    "Slice": Example([MATRIX, [1], [3]]),
    "SpaceToDepth": Example([(1, 2, 4, 6)], {"blocksize": 2}),
    "Split": Example([MATRIX, [4]]),
    "Swish": Example(opset=24),
    "TensorScatter": Example([IMAGE, (1, 4, 2, 6), [1]], opset=24),
    "Tile": Example([MATRIX, [2, 1]]),
    "Unsqueeze": Example([MATRIX, [1]]),
    "Where": Example([PLACES > 1, MATRIX, MATRIX]),
}

# These take no floats, give none, or have no opset in common with QuantizeLinear in ONNX or in ONNX Runtime.
OTHERS = """And ArgMax ArgMin Cast Constant ConstantOfShape ConvInteger DequantizeLinear DynamicQuantizeLinear Equal
Greater GreaterOrEqual If IsInf IsNaN Less LessOrEqual MatMulInteger Not Or QLinearConv QLinearMatMul QuantizeLinear
Range Shape SimplifiedLayerNormalization Size SwiGLU Upsample Xor"""

# These have test_onnx_forms.py, test_onnx_types.py, test_transformer_operators.py or ONNX's own tests. Most take no
# floats, or only a part of them.
CHECKED_ELSEWHERE = """Acos Acosh Asin Atanh BitCast BitShift BitwiseAnd BitwiseNot BitwiseOr BitwiseXor CumProd Expm1
CausalConvWithState GeGLU LinearAttention Log1p LogCumSumExp TfIdfVectorizer"""

# These have test_selection.py and test_spectral.py.
RANDOM_OR_SIZED = """Bernoulli BlackmanWindow HammingWindow HannWindow MelWeightMatrix Multinomial NonMaxSuppression
NonZero RandomNormal RandomNormalLike RandomUniform RandomUniformLike TopK"""

# These have test_onnx_control_flow.py.
CONTROL_FLOW = """ConcatFromSequence Loop Optional OptionalGetElement OptionalHasElement Scan SequenceAt
SequenceConstruct SequenceEmpty SequenceErase SequenceInsert SequenceLength SequenceMap SplitToSequence"""


def test_every_operator_of_floats_has_an_example():
    listed = (SOURCE / "docs/operators.md").read_text().split("## ONNX")[1].split("##")[0]
    names = {name for name in re.findall(r"[\w.]+", listed) if "." not in name}
    assert names == EXAMPLES.keys() | set(OTHERS.split()) | set(CHECKED_ELSEWHERE.split()) | set(
        RANDOM_OR_SIZED.split()
    ) | set(CONTROL_FLOW.split())


def quantized_graph(name, dtype):
    example, random = EXAMPLES[name], np.random.default_rng(1)
    graph = OnnxGraph(example.opset)
    limits = np.iinfo(dtype)
    zero = dtype(limits.min + 120)

    def real(given):
        if not isinstance(given, tuple | Weights):
            return given
        shape = given if isinstance(given, tuple) else given.shape
        stored = random.integers(zero + 1 if example.is_positive else limits.min, limits.max, shape, dtype)
        source = graph.input(stored) if isinstance(given, tuple) else stored
        return graph.node("DequantizeLinear", source, np.float32(random.uniform(0.008, 0.011)), zero)

    result = graph.node(name, *map(real, example.inputs), **example.attributes)
    graph.node("QuantizeLinear", result, np.float32(0.031), zero)
    return graph


@pytest.mark.parametrize("dtype", [np.uint8, np.int8])
@pytest.mark.parametrize("name", EXAMPLES)
def test_an_operator_between_dequantize_and_quantize(name, dtype):
    graph = quantized_graph(name, dtype)
    check(graph.in_tenon(), graph.in_onnx_runtime(), atol=1)


def float_graph(name, dtype):
    example, random = EXAMPLES[name], np.random.default_rng(2)
    graph = OnnxGraph(example.opset)

    def real(given):
        if not isinstance(given, tuple | Weights):
            return dtype(given) if isinstance(given, np.float32) else given
        shape = given if isinstance(given, tuple) else given.shape
        values = random.uniform(0.1 if example.is_positive else -1.5, 1.5, shape).astype(dtype)
        return graph.input(values) if isinstance(given, tuple) else values

    graph.node(name, *map(real, example.inputs), **example.attributes)
    return graph


# ONNX's own evaluator computes a part of these in floats. It has no Scatter, which is ScatterElements' early name.
ROUNDED_BY_ONNX = {
    "DeformConv",
    "GridSample",
    "Erf",
    "Gelu",
    "HardSwish",
    "GroupNormalization",
    "LayerNormalization",
    "RMSNormalization",
}


@pytest.mark.parametrize("name", sorted(EXAMPLES.keys() - {"Scatter"}))
def test_an_operator_in_doubles(name):
    graph = float_graph(name, np.float64)
    expected = ReferenceEvaluator(graph.model()).run(None, graph.feed)[0]
    check(graph.in_tenon(), np.asarray(expected), atol=1e-6 if name in ROUNDED_BY_ONNX else 1e-12)


def test_a_norm_of_doubles_keeps_differences_that_floats_lose():
    graph = OnnxGraph()
    graph.node("LayerNormalization", graph.input(1.7e9 + np.array([[-1.0, 1]])), np.ones(2), epsilon=0.0)
    check(graph.in_tenon(), np.array([[-1.0, 1]]))
