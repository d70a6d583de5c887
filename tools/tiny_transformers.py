"""Transformers of one block with a few thousand weights, in the forms that exporters write, for tests and fuzzers."""

from collections.abc import Iterator

import numpy as np
import onnx
from onnx import numpy_helper, parser

WEIGHTS = {
    "table": (20, 16),
    "scale": (16,),
    "to_queries": (16, 32),
    "to_keys": (16, 32),
    "to_values": (16, 32),
    "to_all": (16, 48),
    "bias": (48,),
    "cosines": (200, 8),
    "sines": (200, 8),
}

# There are two heads of 16. Each body goes on from the projections q, k and v.
SPELLED = """
    split = Constant<value_ints = [0, 0, -1, 16]>()
    q4 = Reshape(q, split)   queries = Transpose<perm = [0, 2, 1, 3]>(q4)
    k4 = Reshape(k, split)   new_keys = Transpose<perm = [0, 2, 1, 3]>(k4)
    v4 = Reshape(v, split)   new_values = Transpose<perm = [0, 2, 1, 3]>(v4)
    keys = Concat<axis = 2>(past_keys, new_keys)
    values = Concat<axis = 2>(past_values, new_values)
    turned = Transpose<perm = [0, 1, 3, 2]>(keys)
    scores = MatMul(queries, turned)
    middle = Constant<value_ints = [1, 2]>()
    row = Unsqueeze(attention_mask, middle)
    is_shown = Cast<to = 9>(row)
    lowest = Constant<value_float = -3e38>()
    masked = Where(is_shown, scores, lowest)
    shares = Softmax(masked)
    heads = MatMul(shares, values)
    y = Transpose<perm = [0, 2, 1, 3]>(heads)
"""
STANDARD = """
    y, keys, values = Attention<q_num_heads = 2, kv_num_heads = 2, is_causal = 1>(q, k, v, "", past_keys, past_values)
"""
GROUPED = """
    one = Constant<value_int = 1>()
    across = Constant<value_ints = [1]>()
    lengths = ReduceSum<keepdims = 0>(attention_mask, across)
    last = Sub(lengths, one)
    last32 = Cast<to = 6>(last)
    shape = Shape(attention_mask)
    total = Gather(shape, one)
    total32 = Cast<to = 6>(total)
    y, keys, values = com.microsoft.GroupQueryAttention<num_heads = 2, kv_num_heads = 2, do_rotary = 1>(
        q, k, v, past_keys, past_values, last32, total32, cosines, sines)
"""
DECODERS = {"spelled": SPELLED, "standard": STANDARD, "grouped": GROUPED}

ENCODER = """
    encoder (int32[batch, length] ids, int32[batch, length] mask) => (y) {
        x, counts = com.microsoft.EmbedLayerNormalization(ids, "", table, table, "", scale, scale, mask)
        first = com.microsoft.Attention<num_heads = 2>(x, to_all, bias, counts)
        second = com.microsoft.MultiHeadAttention<num_heads = 2>(first, x, x, bias, mask)
        activated = com.microsoft.BiasGelu(second, scale)
        y = com.microsoft.SkipLayerNormalization(activated, x, scale, scale)
    }
"""


def with_weights(graph: str) -> onnx.ModelProto:
    model = parser.parse_model('<ir_version: 10, opset_import: ["": 23, "com.microsoft": 1]>' + graph)
    random = np.random.default_rng(0)
    read = {name for node in model.graph.node for name in node.input}
    for name in sorted(WEIGHTS.keys() & read):
        values = random.uniform(-0.4, 0.4, WEIGHTS[name]).astype(np.float32)
        model.graph.initializer.append(numpy_helper.from_array(values, name))
    return model


def decoder(form: str, cache_type: str = "float") -> onnx.ModelProto:
    """From input_ids, attention_mask and past_key_values.0.key and .value, to y and present.0.key and .value."""
    number = onnx.TensorProto.DataType.Value(cache_type.upper())
    past, present = f"{cache_type}[batch, 2, past, 16]", f"{cache_type}[batch, 2, total, 16]"
    return with_weights(f"""
        decoder (int64[batch, length] input_ids, int64[batch, total] attention_mask,
                 {past} "past_key_values.0.key", {past} "past_key_values.0.value")
            => (y, {present} "present.0.key", {present} "present.0.value") {{
            past_keys = Cast<to = 1>("past_key_values.0.key")
            past_values = Cast<to = 1>("past_key_values.0.value")
            embedded = Gather(table, input_ids)
            x = RMSNormalization(embedded, scale)
            q = MatMul(x, to_queries)   k = MatMul(x, to_keys)   v = MatMul(x, to_values)
            {DECODERS[form]}
            "present.0.key" = Cast<to = {number}>(keys)
            "present.0.value" = Cast<to = {number}>(values)
        }}
    """)


def merged_decoder() -> onnx.ModelProto:
    """A decoder of each kind in the branches of an If, as optimum saves them."""
    past, present = "float[batch, 2, past, 16]", "float[batch, 2, total, 16]"
    return with_weights(f"""
        merged (int64[batch, length] input_ids, {past} past_keys, {past} past_values,
                float[batch, 2, heard, 16] past_encoded, bool[1] use_cache_branch)
            => (y, {present} present_keys, {present} present_values, float[batch, 2, heard, 16] present_encoded) {{
            x = Gather(table, input_ids)
            q = MatMul(x, to_queries)   k = MatMul(x, to_keys)   v = MatMul(x, to_values)
            sums, present_keys, present_values, present_encoded = If(use_cache_branch) <
                then_branch = later () => (sums1, keys1, values1, none) {{
                    own, keys1, values1 = Attention<q_num_heads = 2, kv_num_heads = 2, is_causal = 1>(
                        q, k, v, "", past_keys, past_values)
                    four = Constant<value_ints = [0, 2, -1, 16]>()
                    heads = Reshape(own, four)
                    sums1 = Attention(heads, past_encoded, past_encoded)
                    none = Constant<value = float[0, 2, 1, 16] {{}}>()
                }},
                else_branch = first () => (sums2, keys2, values2, encoded) {{
                    split = Constant<value_ints = [0, 2, -1, 16]>()
                    queries = Reshape(q, split)   keys2 = Reshape(k, split)   values2 = Reshape(v, split)
                    sums2 = Attention(queries, keys2, values2)
                    encoded = Add(keys2, values2)
                }}>
            y = Tanh(sums)
        }}
    """)


def all_models() -> Iterator[onnx.ModelProto]:
    yield with_weights(ENCODER)
    yield from map(decoder, DECODERS)
    yield merged_decoder()
