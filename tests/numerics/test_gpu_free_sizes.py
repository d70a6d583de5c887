"""GpuAcc builds one program for a model with free sizes, and is right at each of them."""

import numpy as np
import onnx
import onnxruntime
import pytest

import tenon

DECODER = """
decoder (int64[batch, length] ids, float[batch, 2, past, 32] cache, float[batch, 1, 1, total] mask)
    => (float[batch, length, 64] y, float[batch, 2, total, 32] present, float[batch, 64] pooled) {
    embedded = Gather(table, ids)
    normed = LayerNormalization(embedded, gamma)
    projected = MatMul(normed, dense)
    split = Constant<value_ints = [0, 0, 2, 32]>()
    heads = Reshape(projected, split)
    queries = Transpose<perm = [0, 2, 1, 3]>(heads)
    present = Concat<axis = 2>(cache, queries)
    keys = Transpose<perm = [0, 1, 3, 2]>(present)
    scores = MatMul(queries, keys)
    masked = Add(scores, mask)
    shares = Softmax(masked)
    weighted = MatMul(shares, present)
    rows = Transpose<perm = [0, 2, 1, 3]>(weighted)
    joined = Constant<value_ints = [0, 0, 64]>()
    y = Reshape(rows, joined)
    pooled = ReduceMean<axes = [1], keepdims = 0>(y)
}"""

IMAGES = """
images (float[batch, 3, height, width] x) => (float[batch, 8, rows, columns] y) {
    features = Conv<auto_pad = "SAME_UPPER", strides = [2, 2]>(x, filters)
    smoothed = Conv<group = 8, pads = [1, 1, 1, 1]>(features, depthwise)
    pooled = MaxPool<kernel_shape = [3, 3], pads = [1, 1, 1, 1], strides = [2, 2]>(smoothed)
    mean = GlobalAveragePool(pooled)
    y = Mul(pooled, mean)
}"""

SUMS = """
sums (int64[batch, length] mask, float[batch, length, 3] x)
    => (int64[batch, length] places, float[batch, length, 3] y) {
    axis = Constant<value_int = 1>()
    places = CumSum(mask, axis)
    y = CumSum<exclusive = 1, reverse = 1>(x, axis)
}"""

WEIGHTS = {"table": (50, 64), "gamma": (64,), "dense": (64, 64), "filters": (8, 3, 3, 3), "depthwise": (8, 1, 3, 3)}
RANDOM = np.random.default_rng(1)


def floats(*shape):
    return RANDOM.uniform(-1, 1, shape).astype("float32")


def decoder_inputs(batch, length, past):
    ids = RANDOM.integers(50, size=(batch, length))
    return {"ids": ids, "cache": floats(batch, 2, past, 32), "mask": floats(batch, 1, 1, past + length)}


DECODER_CALLS = [
    decoder_inputs(*sizes) for sizes in [(2, 5, 3), (1, 1, 8), (1, 32, 0), (3, 1, 0), (2, 2, 2), (1, 67, 1)]
]
IMAGE_CALLS = [{"x": floats(n, 3, h, w)} for n, h, w in [(1, 9, 12), (2, 16, 16), (1, 1, 1), (3, 2, 33), (1, 8, 3)]]
SUM_CALLS = [{"mask": RANDOM.integers(-9, 9, (2, n)), "x": floats(2, n, 3)} for n in [*range(2, 40), 300, 5000]]


@pytest.mark.parametrize(
    ("graph", "calls", "precision"),
    [
        (DECODER, DECODER_CALLS, "exact"),
        (DECODER, DECODER_CALLS[::-1], "half"),
        (IMAGES, IMAGE_CALLS, "exact"),
        (SUMS, SUM_CALLS, "exact"),
    ],
    ids=["decoder", "decoder_in_half", "images", "sums"],
)
def test_gpuacc_builds_no_program_for_new_sizes(graph, calls, precision, tmp_path):
    proto = onnx.parser.parse_model('<ir_version: 8, opset_import: ["" : 17]>' + graph)
    used = {name for node in proto.graph.node for name in node.input}
    for name in sorted(used & WEIGHTS.keys()):
        proto.graph.initializer.append(onnx.numpy_helper.from_array(floats(*WEIGHTS[name]) / 2, name))
    onnx.save(proto, tmp_path / "model.onnx")
    session = onnxruntime.InferenceSession(proto.SerializeToString())

    # Each program that the model asks for is added to this file.
    programs = tmp_path / "programs"
    options = {"GpuAcc": {"SaveCachedNetwork": True, "CachedNetworkFilePath": str(programs)}}
    model = tenon.load(tmp_path / "model.onnx", "GpuAcc", options=options, precision=precision)
    share = 1e-4 if precision == "exact" else 1e-2
    for inputs in calls:
        for actual, expected in zip(model(**inputs), session.run(None, inputs), strict=True):
            np.testing.assert_allclose(actual, expected, atol=share * np.abs(expected).max())
        assert programs.read_bytes().count(b"Tenon program for") == 1, {name: x.shape for name, x in inputs.items()}
