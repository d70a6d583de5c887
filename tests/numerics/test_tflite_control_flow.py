"""TFLite's branches, loops, variables, composites and signatures, beside LiteRT and after `tenon convert`."""

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from commands import converted
from runtimes import BACKEND_LISTS

import tenon
from tools.tflite_writer import ModelWriter, Quantization


class Writer(ModelWriter):
    def new(self, *shape, dtype=np.float32, quantization=None):
        return self.tensor(f"t{len(self.graph.tensors)}", shape, dtype, quantization)

    def fixed(self, values, dtype=np.float32, quantization=None):
        return self.constant(f"c{len(self.graph.tensors)}", np.asarray(values, dtype), quantization)

    def call(self, name, inputs, outputs, options=None):
        self.operator(name, inputs, 0, options)
        self.graph.operators[-1].outputs = outputs

    def handle(self, name):
        handle = self.new()
        self.graph.tensors[handle].type = schema.TensorType.RESOURCE
        return self.operator("VAR_HANDLE", [], handle, schema.VarHandleOptionsT(sharedName=name))

    def subgraph(self, build):
        """`build` returns its inputs and outputs."""
        outer, self.graph = self.graph, schema.SubGraphT(tensors=[], operators=[])
        self.model.subgraphs.append(self.graph)
        index = len(self.model.subgraphs) - 1
        self.graph.inputs, self.graph.outputs = build()
        self.graph = outer
        return index

    def signature(self, name, subgraph, inputs, outputs):
        def named(prefix, tensors):
            return [schema.TensorMapT(f"{prefix}{place}", tensor) for place, tensor in enumerate(tensors)]

        signature = schema.SignatureDefT(named("x", inputs), named("y", outputs), name, subgraph)
        self.model.signatureDefs = [*(self.model.signatureDefs or []), signature]


def saved(content, folder):
    warnings, path = converted(content, folder)
    assert not warnings
    return path


def compare_runs(content, folder, feeds):
    """One after another, so that variables last."""
    peer = Interpreter(model_content=content, experimental_op_resolver_type=OpResolverType.BUILTIN_REF)
    peer.allocate_tensors()
    sources = content, saved(content, folder)
    sessions = [tenon.load(source, backends, threads=1).session() for backends in BACKEND_LISTS for source in sources]
    first = None
    for feed in feeds:
        for port, values in zip(peer.get_input_details(), feed, strict=True):
            peer.set_tensor(port["index"], values)
        peer.invoke()
        expected = [peer.get_tensor(port["index"]) for port in peer.get_output_details()]
        first = first or expected
        for session in sessions:
            for actual, wanted in zip(session(*feed), expected, strict=True):
                np.testing.assert_allclose(actual, wanted, rtol=1e-5, strict=True)
    for session in sessions:
        session.reset()
        np.testing.assert_allclose(session(*feeds[0])[0], first[0], rtol=1e-5)


def initialize(w, first, **kind):
    def build():
        w.call("ASSIGN_VARIABLE", [w.handle("total"), w.fixed(first, **kind)], [])
        return [], []

    if not hasattr(w, "initializer"):
        w.initializer = w.subgraph(build)
    w.call("CALL_ONCE", [], [], schema.CallOnceOptionsT(w.initializer))


def add_to_total(w, x):
    total = w.operator("READ_VARIABLE", [w.handle("total")], w.new(2))
    total = w.operator("ADD", [total, x], w.new(2), schema.AddOptionsT())
    w.call("ASSIGN_VARIABLE", [w.handle("total"), total], [])
    return total


def counting_to_second(w, *others):
    def build():
        inputs = [w.new(dtype=np.int32), w.new(dtype=np.int32), *(w.new(*shape) for shape in others)]
        return inputs, [w.operator("LESS", inputs[:2], w.new(dtype=bool))]

    return w.subgraph(build)


def next_count(w, count):
    return w.operator("ADD", [count, w.fixed(1, np.int32)], w.new(dtype=np.int32), schema.AddOptionsT())


X = np.float32([1.5, -2])


@pytest.mark.parametrize("first", [[0, 0], [3, -4]])
def test_a_variable_that_a_branch_and_a_loop_change(first, tmp_path):
    w = Writer()
    condition, count, x = w.new(dtype=bool), w.new(dtype=np.int32), w.new(2)
    initialize(w, first)
    adding = w.subgraph(lambda: ([v := w.new(2)], [add_to_total(w, v)]))
    negating = w.subgraph(lambda: ([v := w.new(2)], [w.operator("NEG", [v], w.new(2))]))
    y = w.operator("IF", [condition, x], w.new(2), schema.IfOptionsT(adding, negating))

    def body():
        turn, limit, v = w.new(dtype=np.int32), w.new(dtype=np.int32), w.new(2)
        return [turn, limit, v], [next_count(w, turn), limit, add_to_total(w, v)]

    results = [w.new(dtype=np.int32), w.new(dtype=np.int32), w.new(2)]
    options = schema.WhileOptionsT(counting_to_second(w, (2,)), w.subgraph(body))
    w.call("WHILE", [w.fixed(0, np.int32), count, y], results, options)
    total = w.operator("READ_VARIABLE", [w.handle("total")], w.new(2))
    feeds = [(np.bool_(taken), np.int32(turns), X) for taken, turns in [(1, 2), (0, 0), (0, 3), (1, 0)]]
    compare_runs(w.finish([condition, count, x], [total, results[2]]), tmp_path, feeds)


def test_a_quantized_variable_keeps_its_bytes(tmp_path):
    w = Writer()
    kind = {"dtype": np.int8, "quantization": Quantization(0.5, -128)}
    x = w.new(2, **kind)
    initialize(w, [-128, -100], dtype=np.int8, quantization=Quantization(0.125, 3))
    earlier = w.operator("READ_VARIABLE", [w.handle("total")], w.new(2, **kind))
    w.call("ASSIGN_VARIABLE", [w.handle("total"), x], [])
    compare_runs(w.finish([x], [earlier]), tmp_path, [(np.int8([1, 127]),), (np.int8([-128, 5]),), (np.int8([0, 0]),)])


def test_a_loop_that_slices_by_its_count_and_grows(tmp_path):
    w = Writer()
    count, x = w.new(dtype=np.int32), w.new(5)

    def body():
        turn, limit, whole, seen = w.new(dtype=np.int32), w.new(dtype=np.int32), w.new(5), w.new(1)
        w.graph.tensors[seen].shapeSignature = [-1]
        begin = w.operator("RESHAPE", [turn, w.fixed([1], np.int32)], w.new(1, dtype=np.int32))
        size = w.operator("MUL", [begin, w.fixed([0], np.int32)], w.new(1, dtype=np.int32), schema.MulOptionsT())
        size = w.operator("SUB", [size, w.fixed([1], np.int32)], w.new(1, dtype=np.int32), schema.SubOptionsT())
        rest = w.operator("SLICE", [whole, begin, size], w.new(1))
        w.graph.tensors[rest].shapeSignature = [-1]
        longer = w.operator("CONCATENATION", [seen, rest], w.new(1), schema.ConcatenationOptionsT())
        return [turn, limit, whole, seen], [next_count(w, turn), limit, whole, longer]

    results = [w.new(dtype=np.int32), w.new(dtype=np.int32), w.new(5), w.new(1)]
    options = schema.WhileOptionsT(counting_to_second(w, (5,), (1,)), w.subgraph(body))
    w.call("WHILE", [w.fixed(0, np.int32), count, x, w.fixed([9])], results, options)
    feeds = [(np.int32(turns), np.arange(5, dtype=np.float32)) for turns in (3, 0, 5)]
    compare_runs(w.finish([count, x], [results[3]]), tmp_path, feeds)


def composite(w, x, subgraph):
    y = w.operator("STABLEHLO_COMPOSITE", [x], w.new(2))
    w.graph.operators[-1].builtinOptions2Type = schema.BuiltinOptions2.StableHLOCompositeOptions
    w.graph.operators[-1].builtinOptions2 = schema.StableHLOCompositeOptionsT("own.negate", subgraph, [0])
    return y


def test_a_composite_is_its_decomposition(tmp_path):
    w = Writer()
    x = w.new(2)
    negating = w.subgraph(lambda: ([v := w.new(2)], [w.operator("NEG", [v], w.new(2))]))
    y = composite(w, x, negating)
    compare_runs(w.finish([x], [y, composite(w, y, negating)]), tmp_path, [(X,)])


def test_a_subgraph_that_calls_itself_is_refused():
    w = Writer()
    x = w.new(2)
    with pytest.raises(ValueError, match="more than 24 deep"):
        tenon.load(w.finish([x], [composite(w, x, 0)]))


def adding_and_scaling(factor_shape):
    """The signature "add" adds to a variable that starts as [1, 2], and the default one reads it."""
    w = Writer()
    x = w.new(2)
    initialize(w, [1, 2])
    total = add_to_total(w, x)
    w.signature("add", 0, [x], [total])

    def scaled():
        factor = w.new(*factor_shape)
        initialize(w, [1, 2])
        now = w.operator("READ_VARIABLE", [w.handle("total")], w.new(2))
        ports = [factor], [w.operator("MUL", [now, factor], w.new(2), schema.MulOptionsT())]
        w.signature("serving_default", w.model.subgraphs.index(w.graph), *ports)
        return ports

    w.subgraph(scaled)
    return w.finish([x], [total])


def test_signatures_are_listed_and_chosen_and_share_their_variables(tmp_path):
    content = adding_and_scaling([])
    for source in (content, saved(content, tmp_path)):
        default, adding = tenon.load(source), tenon.load(source, signature="add")
        assert default.signatures == adding.signatures == ["serving_default", "add"]
        assert (default.signature, adding.signature) == ("serving_default", "add")
        reader = default.session()
        assert reader.sharing_with(adding)(x0=X)["y0"].tolist() == [2.5, 0]
        assert reader(x0=np.float32(2))["y0"].tolist() == [5, 0]
        with pytest.raises(ValueError, match="no signature 'other'; it has 'serving_default', 'add'"):
            tenon.load(source, signature="other")
