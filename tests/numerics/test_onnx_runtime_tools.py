"""What ONNX Runtime's quantizer and optimizer write gives the results that it gives there."""

import numpy as np
import onnx
import onnxruntime
import pytest
from onnxruntime import quantization
from runtimes import OnnxGraph, check, in_tenon


def normal(*shape):
    return np.random.default_rng(shape).normal(size=shape).astype(np.float32)


def check_file(path, feed, operators, atol):
    model = onnx.load(path)
    assert operators <= {node.op_type for node in model.graph.node}
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    expected = onnxruntime.InferenceSession(path, options).run(None, feed)[0]
    check(in_tenon(path.read_bytes(), list(feed.values())), expected, atol=atol * np.abs(expected).max())


def quantizable(name):
    """A graph whose last node the quantizer turns into this operator."""
    graph = OnnxGraph(12 if name == "QLinearSoftmax of opset 12" else 21)
    x = graph.node("Conv", graph.input(normal(2, 3, 6, 6)), normal(4, 3, 1, 1), normal(4))
    other = graph.node("Conv", "input_0", normal(4, 3, 3, 3), pads=[1] * 4)
    inputs, attributes = {
        "QGemm": ([graph.node("Reshape", x, [8, 36]), normal(5, 36), normal(5)], {"transB": 1}),
        "QLinearAdd": ([x, other], {}),
        "QLinearAveragePool": ([x], {"kernel_shape": [3, 3], "strides": [2, 2], "pads": [1] * 4}),
        "QLinearConcat": ([x, other], {"axis": 1}),
        "QLinearMatMul": ([x, normal(6, 5)], {}),
        "QLinearMul": ([x, other], {}),
        "QLinearSoftmax": ([x], {"axis": 1}),
        "QLinearWhere": ([normal(6, 6) > 0, x, other], {}),
    }.get(name.split()[0], ([x], {}))
    graph.node(name.split()[0].removeprefix("QLinear").removeprefix("Q"), *inputs, **attributes)
    return graph


def quantize(graph, path, **options):
    class Reader(quantization.CalibrationDataReader):
        feeds = iter([graph.feed])

        def get_next(self):
            return next(self.feeds, None)

    onnx.save(onnx.shape_inference.infer_shapes(graph.model()), path)
    quantization.quantize_static(path, path, Reader(), per_channel=graph.opset > 12, **options)


QOPERATORS = """QGemm QLinearAdd QLinearAveragePool QLinearConcat QLinearGlobalAveragePool QLinearLeakyRelu
QLinearMatMul QLinearMul QLinearSigmoid QLinearSoftmax QLinearWhere"""


@pytest.mark.parametrize("kind", [quantization.QuantType.QUInt8, quantization.QuantType.QInt8])
@pytest.mark.parametrize("name", [*QOPERATORS.split(), "QLinearSoftmax of opset 12"])
def test_the_qoperator_format(name, kind, tmp_path):
    graph, path = quantizable(name), tmp_path / "model.onnx"
    forced = {"ForceQuantizeNoInputCheck": True}  # or else Where stays in floats
    # Without VNNI, ONNX Runtime saturates sums of uint8 times int8, unless the weights have only 7 bits.
    options = {"activation_type": kind, "reduce_range": kind == quantization.QuantType.QUInt8, "extra_options": forced}
    quantize(graph, path, quant_format=quantization.QuantFormat.QOperator, **options)
    check_file(path, graph.feed, {name.split()[0]}, atol=2.1 / 255)


@pytest.mark.parametrize("is_contributed", [False, True])
@pytest.mark.parametrize("activations, weights", [("QUInt16", "QInt8"), ("QInt16", "QInt16"), ("QUInt16", "QInt4")])
def test_the_qdq_format_of_16_and_4_bits(activations, weights, is_contributed, tmp_path):
    graph, path = quantizable("QGemm"), tmp_path / "model.onnx"
    kinds = {"activation_type": quantization.QuantType[activations], "weight_type": quantization.QuantType[weights]}
    quantize(graph, path, extra_options={"UseQDQContribOps": is_contributed}, **kinds)
    check_file(path, graph.feed, {"QuantizeLinear"}, atol=1e-4)


def check_optimized(graph, path, operator):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(path)
    options.intra_op_num_threads = 1
    onnxruntime.InferenceSession(graph.model().SerializeToString(), options)
    check_file(path, graph.feed, {operator}, atol=1e-5)


ACTIVATIONS = {
    "Relu": {},
    "Sigmoid": {},
    "Tanh": {},
    "LeakyRelu": {"alpha": 0.3},
    "HardSigmoid": {"alpha": 0.3, "beta": 0.4},
}
ONLY_AFTER_GEMM = {
    "Elu": {"alpha": 0.3},
    "Selu": {"gamma": 2.0},
    "Softplus": {},
    "Softsign": {},
    "ThresholdedRelu": {"alpha": 0.3},
}


@pytest.mark.parametrize("name", [*ACTIVATIONS, "Clip"])
def test_a_fused_convolution(name, tmp_path):
    graph = OnnxGraph()
    sums = graph.node("Conv", graph.input(normal(2, 3, 6, 6)), normal(4, 3, 3, 3), normal(4), strides=[2, 1])
    bounds = [np.float32(-1), np.float32(2)] if name == "Clip" else []
    graph.node(name, sums, *bounds, **ACTIVATIONS.get(name, {}))
    check_optimized(graph, tmp_path / "model.onnx", "FusedConv")


@pytest.mark.parametrize("name, attributes", (ACTIVATIONS | ONLY_AFTER_GEMM).items())
def test_a_fused_gemm(name, attributes, tmp_path):
    graph = OnnxGraph()
    graph.node(name, graph.node("Gemm", graph.input(normal(2, 6)), normal(6, 4), normal(4), alpha=0.5), **attributes)
    check_optimized(graph, tmp_path / "model.onnx", "FusedGemm")


@pytest.mark.parametrize("order", [(0, 1, 3, 2), (1, 2, 0, 3), (1, 2, 3, 0)])
def test_a_fused_matrix_product(order, tmp_path):
    graph = OnnxGraph()
    left, right = (graph.node("Transpose", graph.input(normal(3, 3, 3, 3) + shift), perm=order) for shift in (0, 1))
    graph.node("Mul", graph.node("MatMul", left, right), np.float32(0.25))
    check_optimized(graph, tmp_path / "model.onnx", "FusedMatMul")
