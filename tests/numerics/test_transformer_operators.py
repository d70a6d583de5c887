"""The operators of transformers, ONNX's own and ONNX Runtime's, against ONNX Runtime."""

from typing import Any

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import helper, parser
from onnx.reference import ReferenceEvaluator
from runtimes import BACKEND_LISTS, Array

import tenon

RANDOM = np.random.default_rng(7)
BATCH, HEADS, KEY_HEADS, DEPTH = 2, 4, 2, 16
HIDDEN = HEADS * DEPTH


def reals(*shape: int) -> Array:
    return RANDOM.uniform(-1, 1, shape).astype(np.float32)


def check_node(operator: str, inputs: list[Any], outputs: str = "y", opset: int = 24, **attributes: Any) -> None:
    """An input that is None is left out, and so is an output that is a dash. A scalar input is a constant."""
    domain, _, name = operator.rpartition(".")
    given = {f"in{slot}": np.asarray(values) for slot, values in enumerate(inputs) if values is not None}
    feed = {key: values for key, values in given.items() if values.ndim > 0}
    names = [name.strip("-") for name in outputs.split()]
    slots = [f"in{slot}" if values is not None else "" for slot, values in enumerate(inputs)]
    graph = helper.make_graph(
        [helper.make_node(name, slots, names, domain=domain, **attributes)],
        "test",
        [helper.make_tensor_value_info(k, helper.np_dtype_to_tensor_dtype(v.dtype), v.shape) for k, v in feed.items()],
        [helper.make_empty_tensor_value_info(output) for output in names if output],
        [onnx.numpy_helper.from_array(values, key) for key, values in given.items() if key not in feed],
    )
    opsets = [helper.make_opsetid("", opset), helper.make_opsetid("com.microsoft", 1)]
    model = helper.make_model(graph, opset_imports=opsets, ir_version=10).SerializeToString()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    expected = onnxruntime.InferenceSession(model, options).run(None, feed)
    for backends in BACKEND_LISTS:
        for actual, wanted in zip(tenon.load(model, backends, threads=1)(feed), expected, strict=True):
            assert (actual.dtype, actual.shape) == (wanted.dtype, wanted.shape)
            np.testing.assert_allclose(actual, wanted, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("tokens", [1, 5, 70])
@pytest.mark.parametrize("is_causal", [0, 1])
@pytest.mark.parametrize("mask", [None, "bool", "float"])
def test_attention_with_a_past_and_grouped_heads(tokens, is_causal, mask):
    past = [reals(BATCH, KEY_HEADS, 9, DEPTH) for _ in range(2)]
    masks = {None: None, "bool": reals(BATCH, 1, tokens, 9 + tokens) > -0.5, "float": reals(tokens, 9 + tokens)}
    new = [reals(BATCH, tokens, heads * DEPTH) for heads in (HEADS, KEY_HEADS, KEY_HEADS)]
    attributes = {"q_num_heads": HEADS, "kv_num_heads": KEY_HEADS, "is_causal": is_causal, "softcap": 2.0}
    check_node("Attention", [*new, masks[mask], *past], "y keys values", **attributes)


def test_attention_gives_zeros_for_a_query_that_sees_nothing():
    mask = np.array([[True, False, True], [False, False, False]])
    check_node("Attention", [reals(1, 2, 2, 8), reals(1, 2, 3, 8), reals(1, 2, 3, 8), mask])


@pytest.mark.parametrize("is_causal", [0, 1])
def test_attention_to_a_cache_that_is_partly_filled(is_causal):
    cache = [reals(BATCH, KEY_HEADS, 90, DEPTH) for _ in range(2)]
    counts = np.int64([7, 81])
    check_node("Attention", [reals(BATCH, HEADS, 3, DEPTH), *cache, None, None, None, counts], is_causal=is_causal)


@pytest.mark.parametrize("mode", ["linear", "circular"])
def test_tensor_scatter(mode):
    starts = np.int64([1, 4 if mode == "linear" else 6])
    check_node("TensorScatter", [reals(2, 3, 7, 4), reals(2, 3, 3, 4), starts], mode=mode)


@pytest.mark.parametrize("interleaved", [0, 1])
@pytest.mark.parametrize("width", [0, 6])
@pytest.mark.parametrize("shape", [(BATCH, 5, HIDDEN), (BATCH, HEADS, 5, DEPTH)])
def test_both_rotary_embeddings(interleaved, width, shape):
    tables = [reals(20, (width or DEPTH) // 2) for _ in range(2)]
    positions = RANDOM.integers(0, 20, (BATCH, 5))
    attributes = {"interleaved": interleaved, "rotary_embedding_dim": width, "num_heads": HEADS}
    check_node("RotaryEmbedding", [reals(*shape), *tables, positions], **attributes)
    check_node("com.microsoft.RotaryEmbedding", [reals(*shape), positions, *tables], **attributes)
    check_node("com.microsoft.RotaryEmbedding", [reals(*shape), np.int64([3]), *tables], **attributes)


def paddings(queries: int, keys: int) -> dict[str, Any]:
    return {
        "none": None,
        "lengths": np.int32([keys, 2]),
        "ends and starts": np.int32([keys, 3, 1, 0]),
        "keys": np.int32([[1] * keys, [0] * keys]),
        "queries and keys": (reals(BATCH, queries, keys) > -0.6).astype(np.int32) | np.eye(1, keys, dtype=np.int32),
    }


@pytest.mark.parametrize("padding", paddings(1, 1))
@pytest.mark.parametrize("past", [0, 3])
@pytest.mark.parametrize("unidirectional", [0, 1])
def test_attention_with_its_projection(padding, past, unidirectional):
    inputs = [reals(BATCH, 5, 8), reals(8, 3 * HIDDEN), reals(3 * HIDDEN), paddings(5, 5 + past)[padding]]
    if padding == "keys":
        inputs[3][1, :2] = 1  # a row of nothing but padding has scores that -10000 has rounded
    if padding == "ends and starts" and unidirectional:
        inputs[3][2] = 0
    inputs += [reals(2, BATCH, HEADS, past, DEPTH)] if past else [None, reals(1, HEADS, 5, 5)]
    outputs = "y present" if past else "y"
    check_node("com.microsoft.Attention", inputs, outputs, num_heads=HEADS, unidirectional=unidirectional)


def test_attention_with_narrower_values_and_a_row_of_padding():
    inputs = [reals(BATCH, 5, 8), reals(8, 40), reals(40), paddings(5, 5)["keys"]]
    check_node("com.microsoft.Attention", inputs, num_heads=2, qkv_hidden_sizes=[16, 16, 8], mask_filter_value=-3e38)


@pytest.mark.parametrize("padding", ["none", "lengths", "queries and keys"])
@pytest.mark.parametrize("unidirectional", [0, 1])
def test_multi_head_attention(padding, unidirectional):
    new = [reals(BATCH, 5, HIDDEN) for _ in range(3)]
    past = [reals(BATCH, HEADS, 3, DEPTH) for _ in range(2)]
    inputs = [*new, reals(3 * HIDDEN), paddings(5, 8)[padding], reals(BATCH, 1, 5, 8), *past]
    attributes = {"num_heads": HEADS, "unidirectional": unidirectional, "scale": 0.3}
    check_node("com.microsoft.MultiHeadAttention", inputs, "y keys values", **attributes)


def test_multi_head_attention_to_an_encoders_cache():
    cache = [reals(BATCH, HEADS, 11, DEPTH) for _ in range(2)]
    check_node(
        "com.microsoft.MultiHeadAttention", [reals(BATCH, 2, HIDDEN), *cache, reals(3 * HIDDEN)], num_heads=HEADS
    )


# The new tokens, the past's length, each batch's last position, and the total length.
GENERATION = {
    "a prompt": (6, 0, [5, 5], 6),
    "a token": (1, 6, [6, 6], 7),
    "a token after prompts of two lengths": (1, 6, [6, 3], 7),
    "a second prompt": (4, 6, [9], 10),
    "a token in a cache of a fixed length": (1, 12, [6, 3], 7),
}
FEATURES: dict[str, dict[str, Any]] = {
    "plain": {},
    "packed": {},
    "bias": {},
    "sinks": {},
    "rotary": {"do_rotary": 1},
    "interleaved": {"do_rotary": 1, "rotary_interleaved": 1},
    "window": {"local_window_size": 3},
    "softcap": {"softcap": 0.5, "scale": 1.0},
    "smooth": {"smooth_softmax": 1},
}


@pytest.mark.parametrize("step", GENERATION)
@pytest.mark.parametrize("feature", FEATURES)
def test_group_query_attention(step, feature):
    tokens, past, last, total = GENERATION[step]
    batch = len(last)
    new: list[Any] = [reals(batch, tokens, heads * DEPTH) for heads in (HEADS, KEY_HEADS, KEY_HEADS)]
    inputs = [np.concatenate(new, -1), None, None] if feature == "packed" else new
    inputs += [*(reals(batch, KEY_HEADS, past, DEPTH) for _ in range(2)), np.int32(last), np.int32(total)]
    inputs += [reals(16, DEPTH // 2) if "do_rotary" in FEATURES[feature] else None for _ in range(2)]
    inputs += [None, reals(batch, HEADS, tokens, total) if feature == "bias" else None]
    inputs += [reals(HEADS) if feature == "sinks" else None]
    attributes = {"num_heads": HEADS, "kv_num_heads": KEY_HEADS, **FEATURES[feature]}
    check_node("com.microsoft.GroupQueryAttention", inputs, "y keys values", **attributes)


@pytest.mark.parametrize("axis", [-1, 1])
def test_norms_of_the_last_axes(axis):
    x = reals(2, 3, 37) + 5
    scale, bias = reals(*x.shape[axis:]), reals(*x.shape[axis:])
    check_node("LayerNormalization", [x, scale, bias], "y mean inverse", axis=axis)
    check_node("LayerNormalization", [x, reals(2, 1, 37)], axis=axis)
    check_node("RMSNormalization", [x, scale], axis=axis)
    check_node("SimplifiedLayerNormalization", [x, scale], "y inverse", axis=axis, epsilon=0.5)


def test_batch_normalization_by_the_batchs_own_statistics():
    inputs = [reals(2, 3, 37) + 5, reals(3), reals(3), reals(3), reals(3) + 2]
    check_node("BatchNormalization", inputs, "y mean variance", training_mode=1, momentum=0.7)


@pytest.mark.parametrize("skip", [(2, 3, 40), (3, 40)])
def test_norms_of_a_residual_sum(skip):
    inputs = [reals(2, 3, 40), reals(*skip), reals(40), reals(40)]
    check_node("com.microsoft.SkipLayerNormalization", [*inputs, reals(40)], "y - - sum")
    check_node("com.microsoft.SkipLayerNormalization", inputs[:3])
    check_node("com.microsoft.SkipSimplifiedLayerNormalization", inputs, "y - - sum")


def test_embed_layer_normalization():
    def ids(limit: int) -> Array:
        return RANDOM.integers(0, limit, (2, 5), np.int32)

    words, positions, weights = reals(9, 8), reals(7, 8), [reals(8), reals(8)]
    mask = np.int32([[1, 1, 1, 1, 1], [1, 1, 0, 0, 0]])
    operator = "com.microsoft.EmbedLayerNormalization"
    check_node(operator, [ids(9), ids(2), words, positions, reals(2, 8), *weights, mask, ids(7)], "y counts sum")
    check_node(operator, [ids(9), None, words, positions, None, *weights], "y counts")


def levels(dtype: type[np.integer[Any]], *shape: int) -> Array:
    return np.asarray(RANDOM.integers(0, 64, shape), dtype)  # whose pairs of products fit ONNX Runtime's 16 bits


@pytest.mark.parametrize("dtype", [np.uint8, np.int8])
def test_quantized_embed_layer_normalization(dtype):
    ids = [RANDOM.integers(0, limit, (2, 5), np.int32) for limit in (9, 2)]
    stored = [levels(dtype, *shape) for shape in [(9, 8), (7, 8), (2, 8), (8,), (8,)]]
    mask = np.int32([[1, 1, 1, 1, 1], [1, 1, 0, 0, 0]])
    scales, zeros = [np.float32(0.01 * count) for count in range(1, 6)], [levels(dtype) for _ in range(5)]
    check_node("com.microsoft.QEmbedLayerNormalization", [*ids, *stored, mask, *scales, *zeros], "y counts")


@pytest.mark.parametrize("dtype", [np.uint8, np.int8])
@pytest.mark.parametrize("columns", [(), (3 * HIDDEN,)])
def test_quantized_attention(dtype, columns):
    scales = np.float32(0.01), np.asarray(RANDOM.uniform(0.005, 0.01, columns), np.float32)
    inputs = [levels(np.uint8, BATCH, 5, 24), levels(dtype, 24, 3 * HIDDEN), reals(3 * HIDDEN), *scales]
    zeros = [np.uint8(30), levels(dtype, *columns)]
    check_node("com.microsoft.QAttention", [*inputs, np.int32([5, 3]), *zeros], num_heads=HEADS)
    past = reals(2, BATCH, HEADS, 3, DEPTH)
    check_node(
        "com.microsoft.QAttention", [*inputs, None, *zeros, past], "y present", num_heads=HEADS, unidirectional=1
    )


def test_the_gelu_family():
    x = 4 * reals(2, 3, 8)
    check_node("com.microsoft.Gelu", [x])
    check_node("com.microsoft.BiasGelu", [x, reals(8)])
    check_node("com.microsoft.FastGelu", [x])
    check_node("com.microsoft.FastGelu", [x, reals(8)])
    check_node("com.microsoft.QuickGelu", [x])
    check_node("com.microsoft.QuickGelu", [x], alpha=1.0)


@pytest.mark.parametrize(
    ("fused", "spelled"),
    [
        ("y = com.microsoft.BiasAdd(x, bias, x)", "sum = Add(x, bias) y = Add(sum, x)"),
        (
            "y = com.microsoft.BiasSplitGelu(x, bias)",
            "sum = Add(x, bias) a, b = Split<axis = -1, num_outputs = 2>(sum) gate = Gelu(b) y = Mul(a, gate)",
        ),
        (
            "y = com.microsoft.GemmFastGelu(x, x, bias)",
            'product = MatMul(x, x) sum = Add(product, bias) y = Gelu<approximate = "tanh">(sum)',
        ),
    ],
)
def test_fused_operators_that_onnx_runtime_has_for_gpus_only(fused, spelled):
    def model(body: str) -> onnx.ModelProto:
        header = '<ir_version: 10, opset_import: ["": 21, "com.microsoft": 1]>'
        return parser.parse_model(f"{header} g (float[2, 4, 4] x, float[4] bias) => (y) {{ {body} }}")

    feed = {"x": reals(2, 4, 4), "bias": reals(4)}
    expected = ReferenceEvaluator(model(spelled)).run(None, feed)[0]
    np.testing.assert_allclose(tenon.load(model(fused).SerializeToString())(feed)[0], expected, atol=1e-5)


def check_by_definition(graph: str, shapes: list[dict[str, tuple[int, ...]]]) -> None:
    """Against ONNX's own evaluator, for operators that ONNX Runtime has no kernel for."""
    model = parser.parse_model('<ir_version: 10, opset_import: ["": 29, "ai.onnx.preview": 1]>' + graph)
    loaded = [tenon.load(model.SerializeToString(), backends, threads=1) for backends in BACKEND_LISTS]
    for some in shapes:
        feed = {name: reals(*shape) / 2 for name, shape in some.items()}
        expected = ReferenceEvaluator(model).run(None, feed)
        for ours in loaded:
            for actual, wanted in zip(ours(feed), expected, strict=True):
                np.testing.assert_allclose(actual, wanted, rtol=1e-4, atol=1e-5, strict=True)


def test_linear_attention_of_any_length():
    graph = """
        g (float[2, n, 16] q, float[2, n, 8] k, float[2, n, 6] v, float[2, 2, 4, 3] past, float[2, n, 8] decay,
           float[2, n, 1] rate) => (y, present, states) {
            y, present, states = LinearAttention<q_num_heads = 4, kv_num_heads = 2>(q, k, v, past, decay, rate)
        }"""
    widths = {"q": 16, "k": 8, "v": 6, "decay": 8, "rate": 1}
    shapes = [{name: (2, n, width) for name, width in widths.items()} | {"past": (2, 2, 4, 3)} for n in (5, 1, 0)]
    check_by_definition(graph, shapes)


def test_a_causal_convolution_of_any_length():
    graph = """
        g (float[2, 5, n] x, float[5, 1, 3] w, float[5] bias, float[2, 5, 4] past) => (y, present) {
            y, present = CausalConvWithState<dilation = 2, activation = "silu">(x, w, bias, past)
        }"""
    check_by_definition(graph, [{"x": (2, 5, n), "w": (5, 1, 3), "bias": (5,), "past": (2, 5, 4)} for n in (9, 1)])


def test_flex_attention_with_a_modifier():
    graph = """
        g (float[2, 4, n, 8] q, float[2, 2, 7, 8] k, float[2, 2, 7, 3] v) => (y) {
            y = ai.onnx.preview.FlexAttention<score_mod = squash (float[b, h, s, t] x) => (z) { z = Tanh(x) }>(q, k, v)
        }"""
    check_by_definition(graph, [{"q": (2, 4, 5, 8), "k": (2, 2, 7, 8), "v": (2, 2, 7, 3)}])
