"""Sessions that tie outputs to inputs, against calls of ONNX Runtime that pass those tensors back by hand."""

import itertools
import json
import pickle

import numpy as np
import onnx
import onnxruntime
import pytest
from conftest import BUILD, call
from runtimes import BACKEND_LISTS

import tenon
from samples.transformers.generate import generate
from tools.tiny_transformers import DECODERS, decoder, merged_decoder, with_weights

PASTS = ["past_key_values.0.key", "past_key_values.0.value"]
RANDOM = np.random.default_rng(5)


class Stream:
    """A session, and the same tokens through ONNX Runtime."""

    def __init__(self, form, backends="CpuAcc", cache_type="float", batch=2):
        content = decoder(form, cache_type).SerializeToString()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self.peer = onnxruntime.InferenceSession(content, options)
        self.model = tenon.load(content, backends, threads=1)
        self.session = self.model.session()
        self.pasts = [np.zeros((batch, 2, 0, 16), self.model.inputs[2].dtype)] * 2
        self.mask = np.ones((batch, 0), np.int64)
        self.tolerance = 1e-5 if cache_type == "float" else 2e-3

    def feed(self, count):
        mask = np.pad(self.mask, [(0, 0), (0, count)], constant_values=1)
        return {"input_ids": RANDOM.integers(0, 20, (len(mask), count)), "attention_mask": mask}

    def step(self, count, feed=None):
        feed = feed or self.feed(count)
        expected, *self.pasts = self.peer.run(None, feed | dict(zip(PASTS, self.pasts, strict=True)))
        self.mask = feed["attention_mask"]
        (actual,) = self.session(feed)
        is_token = self.mask[:, -count:] == 1
        np.testing.assert_allclose(actual[is_token], expected[is_token], atol=self.tolerance)


@pytest.mark.parametrize("backends", BACKEND_LISTS)
@pytest.mark.parametrize("form", DECODERS)
def test_a_session_keeps_the_cache(form, backends):
    stream = Stream(form, backends, batch=1 if form == "grouped" else 2)  # ONNX Runtime's takes one second prompt
    assert [port.name for port in stream.session.inputs] == ["input_ids", "attention_mask"]
    for count in [5, 1, 1, 3, *[1] * 30, 70, 1]:
        stream.step(count)
    for name, past in zip(PASTS, stream.pasts, strict=True):
        np.testing.assert_allclose(stream.session.tied(name), past, atol=1e-5)


@pytest.mark.parametrize("form", DECODERS)
def test_a_cache_of_halves(form):
    stream = Stream(form, cache_type="float16")
    for count in [4, 1, 1]:
        stream.step(count)
    assert stream.session.tied(PASTS[0]).dtype == np.float16
    np.testing.assert_allclose(stream.session.tied(PASTS[0]), stream.pasts[0], atol=2e-3)


@pytest.mark.parametrize("backends", BACKEND_LISTS)
def test_prompts_of_two_lengths_go_on_from_their_own_ends(backends):
    stream = Stream("grouped", backends)
    feed = stream.feed(6)
    feed["attention_mask"][1, 3:] = 0
    stream.step(6, feed)
    for _ in range(5):
        stream.step(1)


def test_a_failed_call_leaves_the_cache_as_it_was():
    stream = Stream("spelled")
    stream.step(3)
    with pytest.raises(RuntimeError, match="out of range"):
        stream.session(stream.feed(1) | {"input_ids": [[99], [99]]})
    with pytest.raises(ValueError, match="batch"):
        stream.session([[1]], [[1, 1, 1, 1]])
    with pytest.raises(ValueError, match="total"):
        stream.session([[1], [1]], [[1, 1]] * 2)
    stream.step(1)


def test_a_cache_can_be_reset_cut_and_passed_to_another_session():
    stream = Stream("standard")
    stream.step(6)
    stream.session, earlier = stream.model.session(), stream.session
    stream.pasts, stream.mask = [past[:, :, :4] for past in stream.pasts], stream.mask[:, :4]
    for name in PASTS:
        stream.session.set_tied(name, earlier.tied(name)[:, :, :4])
    stream.step(1)

    stream.session.reset()
    stream.pasts, stream.mask = [past[:1, :, :0] for past in stream.pasts], stream.mask[:1, :0]
    stream.step(2)
    assert earlier.tied(PASTS[0]).shape == (2, 2, 6, 16)


def test_a_call_with_all_inputs_gives_all_outputs_and_leaves_the_cache():
    stream = Stream("standard")
    feed = stream.feed(2) | dict(zip(PASTS, stream.pasts, strict=True))
    assert len(stream.session(feed)) == 3
    assert stream.session.tied(PASTS[0]).size == 0


@pytest.mark.parametrize("form", DECODERS)
def test_a_saved_decoder_keeps_its_layers_and_its_ties(form):
    stream = Stream(form)
    saved = pickle.loads(pickle.dumps(stream.model))  # which holds a .tenon file
    assert [layer.operation for layer in saved.placement].count("Attention") == 1
    stream.session = saved.session()
    for count in [3, 1]:
        stream.step(count)


def test_the_sample_generates_what_whole_texts_predict():
    content = decoder("standard")
    content.graph.node.append(onnx.helper.make_node("Einsum", ["y", "to_keys"], ["logits"], equation="blh,th->blt"))
    content.graph.output[0].name = "logits"
    model = tenon.load(content.SerializeToString(), threads=1)
    text = [3, 1, 4]
    text += itertools.islice(generate(model, [3, 1, 4]), 8)
    logits = model.session()([text], [[1] * len(text)])[0]
    assert list(logits[0, 2:-1].argmax(axis=1)) == text[3:]


@pytest.mark.parametrize("backends", BACKEND_LISTS)
def test_a_merged_decoder_keeps_its_caches_through_both_branches(backends):
    content = merged_decoder().SerializeToString()
    peer = onnxruntime.InferenceSession(content)
    session = tenon.load(content, backends).session()
    pasts = dict.fromkeys(["past_keys", "past_values", "past_encoded"], np.zeros((2, 2, 0, 16), np.float32))
    for uses_cache, count in [(False, 4), (True, 1), (True, 3), (True, 1), (False, 4), (True, 1), (True, 1)]:
        feed = {"input_ids": RANDOM.integers(0, 20, (2, count)), "use_cache_branch": np.array([uses_cache])}
        expected, *presents = peer.run(None, feed | pasts)
        pasts |= {name: present for name, present in zip(pasts, presents, strict=True) if len(present) > 0}
        np.testing.assert_allclose(session(feed)["y"], expected, atol=1e-5)
        for name, past in pasts.items():
            np.testing.assert_allclose(session.tied(name), past, atol=1e-5)


def test_a_stand_in_need_not_have_the_length_of_an_input_that_both_branches_read():
    model = tenon.load(with_weights("""
        merged (float[batch, heard] encoded, float[batch, heard] past_encoded, bool[1] use_cache_branch) => (y) {
            y = If(use_cache_branch) <then_branch = later () => (sum) { sum = Add(encoded, past_encoded) },
                                      else_branch = first () => (negative) { negative = Neg(encoded) }>
        }
    """).SerializeToString())  # fmt: skip
    encoded = np.float32([[1, 2, 3]])
    assert model(encoded, np.zeros((1, 0)), [False])[0].tolist() == [[-1, -2, -3]]
    assert model(encoded, encoded, [True])[0].tolist() == [[2, 4, 6]]
    with pytest.raises(ValueError, match="heard"):
        model(encoded, np.zeros((1, 2)), [True])


def decoder_of_fixed_length(count, mask, has_counts, attributes):
    further = f", {mask} mask" * bool(mask) + ", int64[2] counts" * has_counts
    optional = ('"mask"' if mask else '""') + ', "", "", counts' * has_counts
    return onnx.parser.parse_model(f"""
        <ir_version: 10, opset_import: ["": 24]>
        fixed (float[2, 4, {count}, 8] q, float[2, 2, {count}, 8] k, float[2, 2, {count}, 8] v,
               int64[2] starts{further}, float[2, 2, 600, 8] past_keys, float[2, 2, 600, 8] past_values)
            => (y, present_keys, present_values) {{
            present_keys = TensorScatter(past_keys, k, starts)
            present_values = TensorScatter(past_values, v, starts)
            y = Attention{attributes}(q, present_keys, present_values, {optional})
        }}
    """).SerializeToString()


@pytest.mark.parametrize("backends", BACKEND_LISTS)
@pytest.mark.parametrize(
    ("count", "mask", "has_counts", "attributes"),
    [
        (1, "", True, ""),
        ("count", "", True, "<is_causal = 1>"),
        ("count", "bool[2, 1, 1, 600]", False, ""),
        (3, "float[3, 600]", True, "<is_causal = 1>"),
        (3, "", False, ""),
    ],
)
def test_a_session_overwrites_a_cache_of_fixed_length_as_plain_calls_do(count, mask, has_counts, attributes, backends):
    content = decoder_of_fixed_length(count, mask, has_counts, attributes)
    plain = tenon.load(content, "CpuRef")
    session = tenon.load(content, backends).session()
    pasts = dict.fromkeys(["past_keys", "past_values"], np.zeros((2, 2, 600, 8), np.float32))

    # The counts end after the entries, among them and before them, and one call goes back.
    for starts, beyond in [([0, 0], 0), ([3, 1], 0), ([6, 200], 5), ([9, 590], -1), ([2, 3], 0), ([40, 50], -9)]:
        tokens = int(RANDOM.integers(1, 5)) if count == "count" else count
        feed = {name: RANDOM.normal(size=(2, 4 if name == "q" else 2, tokens, 8)).astype(np.float32) for name in "qkv"}
        feed["starts"] = np.array(starts)
        if has_counts:
            feed["counts"] = feed["starts"] + tokens + beyond
        if mask:
            is_boolean = mask.startswith("bool")
            feed["mask"] = RANDOM.random((2, 1, 1, 600)) < 0.7 if is_boolean else RANDOM.random((3, 600), np.float32)
        expected, *presents = plain(feed | pasts)
        pasts = dict(zip(pasts, presents, strict=True))
        np.testing.assert_allclose(session(feed)["y"], expected, atol=1e-5)

    with pytest.raises(RuntimeError, match="out of range"):
        session(feed | {"starts": [0, 600]})
    for name, past in pasts.items():
        np.testing.assert_array_equal(session.tied(name), past)


SUMS = """
    sums (float[batch, 3] x, float[batch, 3] sum, float[count, 3] all) => (y, next_sum, next_all) {
        next_sum = Add(sum, x)
        next_all = Concat<axis = 0>(all, x)
        y = ReduceMax<keepdims = 0>(next_all)
    }
"""


@pytest.mark.parametrize("backends", BACKEND_LISTS)
def test_ties_by_name_start_from_0_or_empty(backends):
    model = tenon.load(with_weights(SUMS).SerializeToString(), backends)
    session = model.session({"next_sum": "sum", "next_all": "all"})
    rows = RANDOM.uniform(-1, 1, (4, 2, 3)).astype(np.float32)
    for count, x in enumerate(rows, 1):
        assert session(x)["y"] == rows[:count].max()
    np.testing.assert_allclose(session.tied("sum"), rows.sum(axis=0), atol=1e-6)
    np.testing.assert_array_equal(session.tied("all"), rows.reshape(-1, 3))


def test_wrong_ties_are_refused_by_name():
    model = tenon.load(with_weights(SUMS).SerializeToString())
    for ties, message in [
        ({"next": "sum"}, "no output is named 'next'"),
        ({"y": "sum"}, "'y' can't be tied to the input 'sum'"),
        ({"next_all": "sum", "next_sum": "sum"}, "tied already"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.session(ties)
    with pytest.raises(ValueError, match="'x' is not tied"):
        model.session({"next_sum": "sum"}).tied("x")


@pytest.mark.parametrize("form", DECODERS)
def test_attentions_memory_grows_in_step_with_the_length(form, tmp_path):
    onnx.save(decoder(form), tmp_path / "model.onnx")

    def bytes_for(length):
        shapes = [f"--shape={name}={size}" for name, size in {"length": length, "total": length, "past": 0}.items()]
        shown = call(BUILD / "bin/tenon", "inspect", tmp_path / "model.onnx", "--json", "--threads=1", *shapes).stdout
        return json.loads(shown)["memory"][0]["arena_bytes"]

    assert bytes_for(5120) <= 10 * bytes_for(512)
