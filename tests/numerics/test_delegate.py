"""What the delegate claims, and how it behaves in LiteRT. single_operators.py runs each operator through it too."""

import re
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from conftest import BUILD, DIGITS
from single_operators import Fed, Stored, reals, tflite_operator
from test_tflite_control_flow import Writer, adding_and_scaling, counting_to_second, next_count

import tenon
from tools.check_delegate import count_partitions, delegated, make_delegate, run
from tools.narrow_seeds import blockwise_model

PICKY = {"backends": "Picky", "dynamic_backends_path": BUILD / "tests/delegate"}
WHOLE = {"disable_tflite_runtime_fallback": True}


@pytest.fixture
def log(capfd):
    """What has been logged since the last call."""
    yield lambda: capfd.readouterr().out
    make_delegate(logging_severity="warning")


def kept_in(text):
    return re.findall(r"the interpreter keeps operator \d+ '.*?' \((\w+)\)", text)


def plain(model):
    return Interpreter(model_content=model, experimental_op_resolver_type=OpResolverType.BUILTIN_REF)


def check_beside_litert(interpreter, model, *feeds):
    """One after another, so that state lasts."""
    peer = plain(model)
    for feed in feeds:
        for actual, expected in zip(run(interpreter, feed), run(peer, feed), strict=True):
            np.testing.assert_allclose(actual, expected, rtol=1e-5, atol=1e-5, strict=True)


def chain(*names, shape=(1, 4)):
    """Each operator takes the last one's result and, if it needs two, the input."""
    w = Writer()
    x = last = w.new(*shape)
    for name in names:
        options = {"ADD": schema.AddOptionsT(), "SUB": schema.SubOptionsT(), "MUL": schema.MulOptionsT()}.get(name)
        last = w.operator(name, [last, x] if options else [last], w.new(*shape), options)
    return w.finish([x], [last])


def dense(w, x, seed):
    """With Float16 weights, as a converter stores them."""
    weights = w.operator("DEQUANTIZE", [w.fixed(reals(4, 4, seed=seed), np.float16)], w.new(4, 4))
    return w.operator("FULLY_CONNECTED", [x, weights, -1], w.new(1, 4), schema.FullyConnectedOptionsT())


def test_a_model_is_one_partition_with_tenons_own_bytes():
    model = (DIGITS / "digits.tflite").read_bytes()
    image = np.random.default_rng(0).integers(-128, 128, (1, 8, 8, 1), np.int8)
    interpreter = delegated(model, backends="CpuAcc", **WHOLE)
    assert count_partitions(interpreter) == 1
    np.testing.assert_array_equal(run(interpreter, [image])[0], tenon.load(model)(image, dequantize=False)[0])


def test_what_only_cpuref_takes_is_claimed_only_if_it_is_alone(log):
    model, plugins = chain("ADD", "MUL", "ADD"), PICKY["dynamic_backends_path"]
    for backends, kept, partitions in [("Picky,CpuRef", ["MUL"], 2), ("CpuRef,Picky", ["MUL"], 2), ("CpuRef", [], 1)]:
        interpreter = delegated(model, backends=backends, dynamic_backends_path=plugins, logging_severity="info")
        assert (kept_in(log()), count_partitions(interpreter)) == (kept, partitions)
        check_beside_litert(interpreter, model, [reals(1, 4)])


def test_a_node_that_a_plugin_fails_to_compile_is_not_claimed(log):
    model = chain("ADD", "ADD", "SUB", "ADD", "SUB")
    interpreter = delegated(model, logging_severity="info", **PICKY)
    text = log()
    assert kept_in(text) == ["SUB", "SUB"]
    assert "its compiler has crashed" in text
    check_beside_litert(interpreter, model, [reals(1, 4)])


def test_a_plugin_is_not_given_a_partition_that_only_computes_a_shape(log):
    w = Writer()
    x = w.new(1, 4)
    y = w.operator("NEG", [x], w.new(1, 4))
    shape = w.operator("SHAPE", [y], w.new(2, dtype=np.int32))
    delegated(w.finish([x], [y, shape]), logging_severity="info", **PICKY)
    assert kept_in(log()) == ["NEG", "SHAPE"]


def test_sizes_that_a_plugin_refuses_go_to_the_next_backend_of_the_list():
    model = chain("ADD")
    interpreter = delegated(model, **PICKY | {"backends": "Picky,CpuRef"}, **WHOLE)
    check_beside_litert(interpreter, model, [reals(1, 4)], [reals(5, 4)], [reals(2, 4)])


def test_sizes_that_the_whole_list_refuses_run_on_no_other_backend():
    model = chain("ADD")
    interpreter = delegated(model, **PICKY)
    with pytest.raises(RuntimeError, match="takes only small tensors"):
        run(interpreter, [reals(5, 4)])
    check_beside_litert(interpreter, model, [reals(2, 4)])


def custom_model():
    w = Writer()
    x = w.new(1, 4)
    y = w.operator("CUSTOM", [x], w.new(1, 4))
    w.model.operatorCodes[-1].customCode = "Scale"
    w.graph.operators[-1].customOptions = [1, 0, 9]
    return w.finish([x], [w.operator("ADD", [y, x], w.new(1, 4), schema.AddOptionsT())])


def test_a_plugin_runs_a_custom_operator_that_litert_lacks():
    interpreter, x = delegated(custom_model(), **PICKY), reals(1, 4)
    np.testing.assert_allclose(run(interpreter, [x])[0], x * 10, rtol=1e-6)
    with pytest.raises(RuntimeError, match="custom operator 'Scale', so it can't be resized"):
        run(interpreter, [reals(2, 4)])


def test_a_custom_operator_that_no_backend_knows_is_left_to_litert():
    with pytest.raises(RuntimeError, match="unresolved custom op: Scale"):
        delegated(custom_model()).allocate_tensors()


def test_without_fallback_an_operator_that_is_not_taken_is_named():
    with pytest.raises(RuntimeError, match=r"disable-tflite-runtime-fallback .* operator 1 't2' \(MUL\)"):
        delegated(chain("ADD", "MUL"), **PICKY, **WHOLE)


def test_inputs_take_other_sizes_and_ranks():
    model = chain("ADD", "TANH", "MUL")
    shapes = [(3, 4), (1, 4), (2, 3, 5), (), (7,), (3, 4)]
    check_beside_litert(delegated(model, **WHOLE), model, *([reals(*shape)] for shape in shapes))


def test_sizes_that_do_not_suit_are_an_error_and_leave_the_interpreter_usable():
    w = Writer()
    x = w.new(1, 4)
    model = w.finish([x], [dense(w, x, 0)])
    interpreter = delegated(model, **WHOLE)
    with pytest.raises(RuntimeError, match=r"Tenon's delegate: .*FULLY_CONNECTED"):
        run(interpreter, [reals(1, 5)])
    check_beside_litert(interpreter, model, [reals(3, 4)])


def test_a_model_whose_stored_sizes_only_stand_for_free_ones_is_claimed():
    w = Writer()
    x = w.new(1, 1, 1, 2)
    w.graph.tensors[x].shapeSignature = [1, -1, -1, 2]
    options = schema.Conv2DOptionsT(schema.Padding.VALID, 1, 2)
    y = w.operator("CONV_2D", [x, w.fixed(reals(3, 3, 3, 2)), w.fixed(reals(3))], w.new(1, 1, 1, 3), options)
    model = w.finish([x], [y])
    interpreter = delegated(model, **WHOLE)
    interpreter.allocate_tensors()
    check_beside_litert(interpreter, model, [reals(1, 9, 6, 2)], [reals(1, 5, 7, 2)])


def test_outputs_whose_sizes_come_from_data():
    w = Writer()
    x = w.new(6)
    places = w.operator("WHERE", [w.operator("GREATER", [x, w.fixed(0)], w.new(6, dtype=bool))], w.new(dtype=np.int64))
    model = w.finish([x], [w.operator("GATHER_ND", [x, places], w.new())])
    feeds = [np.float32(values) for values in ([1, -2, 3, 4, -5, 6], [-1, -1, 2, -1, -1, -1], [1, 2, 3, 4, 5, 6, 7])]
    check_beside_litert(delegated(model, **WHOLE), model, *([values] for values in feeds))


def test_weights_stay_constants_in_a_later_partition(capfd):
    w = Writer()
    x = w.new(1, 4)
    w.call("ASSIGN_VARIABLE", [w.handle("between"), dense(w, x, 0)], [])
    model = w.finish([x], [dense(w, w.operator("READ_VARIABLE", [w.handle("between")], w.new(1, 4)), 1)])
    interpreter = delegated(model, backends="CpuAcc", debug_data=True)
    check_beside_litert(interpreter, model, [reals(1, 4)])
    assert re.findall(r'"shape":(\[.*?\])', capfd.readouterr().out) == ["[1,4]", "[1,4]"]


def test_blockwise_weights():
    random = np.random.default_rng(0)
    levels, scales = random.integers(-8, 8, (16, 64), np.int8), random.uniform(0.01, 0.1, (16, 2)).astype(np.float16)
    x = reals(3, 64)
    [y] = run(delegated(blockwise_model("FULLY_CONNECTED", x, levels, scales), **WHOLE), [x])
    np.testing.assert_allclose(y, x @ (levels * np.repeat(scales.astype(np.float32), 32, 1)).T, atol=1e-5)


def test_state_is_in_the_interpreters_own_tensor():
    cell = [reals(3, 4), reals(3, 3), reals(3), Stored(np.float32, shape=(2, 3))]
    x = reals(2, 4)
    model = tflite_operator(
        "RNN", [Fed(x), *cell], [np.float32], schema.RNNOptionsT(schema.ActivationFunctionType.TANH)
    )
    interpreter, state = delegated(model, **WHOLE), 4
    check_beside_litert(interpreter, model, [x], [x], [x])
    interpreter.reset_all_variables()
    [first] = run(interpreter, [x])
    np.testing.assert_allclose(first, run(plain(model), [x])[0], atol=1e-5)
    np.testing.assert_array_equal(interpreter.get_tensor(state), first)
    interpreter.set_tensor(state, np.ones((2, 3), np.float32))
    np.testing.assert_allclose(run(interpreter, [x])[0], np.tanh(x @ cell[0].T + cell[1].sum(1) + cell[2]), atol=1e-5)


def test_a_loops_body_is_delegated_while_its_tensor_grows(log):
    w = Writer()
    count, x = w.new(dtype=np.int32), w.new(2)

    def body():
        turn, limit, v = w.new(dtype=np.int32), w.new(dtype=np.int32), w.new(2)
        longer = w.operator(
            "CONCATENATION", [v, w.operator("NEG", [v], w.new(2))], w.new(4), schema.ConcatenationOptionsT()
        )
        return [turn, limit, v], [next_count(w, turn), limit, longer]

    results = [w.new(dtype=np.int32), w.new(dtype=np.int32), w.new(2)]
    options = schema.WhileOptionsT(counting_to_second(w, (2,)), w.subgraph(body))
    w.call("WHILE", [w.fixed(0, np.int32), count, x], results, options)
    model = w.finish([count, x], [w.operator("TANH", [results[2]], w.new(2))])
    interpreter = delegated(model, logging_severity="info")
    assert kept_in(log()) == ["WHILE"]
    check_beside_litert(interpreter, model, *([np.array(turns, np.int32), reals(2)] for turns in (3, 0, 1, 4)))


def test_signatures_share_their_variables():
    interpreter = delegated(adding_and_scaling([1]))
    assert count_partitions(interpreter) == 1
    add, scale = map(interpreter.get_signature_runner, ["add", "serving_default"])
    assert add(x0=np.float32([1.5, -2]))["y0"].tolist() == [2.5, 0]
    assert scale(x0=np.float32([2]))["y0"].tolist() == [5, 0]
    assert scale(x0=np.float32([[2], [4]]))["y0"].tolist() == [[5, 0], [10, 0]]


def test_a_seeded_sequence_goes_on_from_run_to_run():
    model = tflite_operator("RANDOM_UNIFORM", [np.int32([5])], [np.float32], schema.RandomOptionsT(1, 2))
    check_beside_litert(delegated(model), model, [], [])


def test_interpreters_on_several_threads_share_one_delegate():
    w = Writer()
    x = w.new(1, 4)
    model = w.finish([x], [dense(w, w.operator("TANH", [dense(w, x, 0)], w.new(1, 4)), 1)])
    delegate = make_delegate(number_of_threads=2, **WHOLE)

    def work(thread):
        interpreter = Interpreter(model_content=model, experimental_delegates=[delegate])
        check_beside_litert(interpreter, model, *([reals(1 + (thread + turn) % 3, 4, seed=turn)] for turn in range(20)))

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(work, range(6)))
