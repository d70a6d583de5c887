"""ONNX's branches, loops, sequences, functions and sizes from data, beside ONNX Runtime and after `tenon convert`."""

import os
import pickle

import numpy as np
import onnx
import onnxruntime
import pytest
from commands import converted
from runtimes import BACKEND_LISTS

import tenon

SEEDS = int(os.environ.get("TENON_TEST_SEEDS", "60"))


def parsed(text):
    header = '<ir_version: 10, opset_import: ["" : 21, "own" : 1]>'
    return onnx.parser.parse_model(header + text).SerializeToString()


def compare(content, models, feeds):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    peer = onnxruntime.InferenceSession(content, options)
    for feed in feeds:
        expected = peer.run(None, {port.name: np.asarray(x) for port, x in zip(peer.get_inputs(), feed, strict=True)})
        for model in models:
            for actual, wanted in zip(model(*feed), expected, strict=True):
                assert actual.dtype == wanted.dtype
                assert actual.shape == wanted.shape or actual.size == wanted.size == 0
                np.testing.assert_allclose(actual.ravel(), wanted.ravel(), rtol=1e-4, atol=1e-5)


def floats(*shape):
    return np.random.default_rng(len(shape) + sum(shape)).standard_normal(shape).astype(np.float32)


def longs(*values):
    return np.int64(values)


YES, NO = np.bool_(True), np.bool_(False)

# Those that have one graph for all their inputs.
GENERAL = {
    "branches of different shapes": (
        """g (bool c, float[n, 3] x) => (float[?, ?] y) <float[3, 2] w = {1, 2, 3, 4, 5, 6}> {
            y = If (c) <then_branch = t () => (float[?, ?] a) { a = MatMul (x, w) },
                        else_branch = e () => (float[?, ?] b) { b = Concat <axis = 0> (x, x) }>
        }""",
        [(YES, floats(2, 3)), (NO, floats(2, 3)), (NO, floats(0, 3)), (YES, floats(5, 3))],
    ),
    "a branch asks nothing of the sizes where it is not taken": (
        """g (float[n] x) => (float[?] y, float[?] z) <int64[1] four = {4}, int64[1] zero = {0}> {
            n = Shape (x)
            c = Equal (n, four)
            y = If (c) <then_branch = t () => (float[?] a) { r = Reshape (x, four) a = Neg (r) },
                        else_branch = e () => (float[?] b) { b = Identity (x) }>
            z = Slice (x, zero, four)
        }""",
        [(floats(4),), (floats(9),), (floats(2),)],
    ),
    "a loop that data end, with a tensor that grows and one that is collected": (
        """g (float[n] x, float bound) => (float[?] all, float[?, n] steps) <bool yes = {1}> {
            last, all, steps = Loop ("", yes, x, x) <body = b (int64 i, bool c, float[n] v, float[?] seen)
                    => (bool more, float[n] next, float[?] longer, float[n] step) {
                next = Add (v, v)
                longer = Concat <axis = 0> (seen, next)
                step = Neg (next)
                size = ReduceL1 <keepdims = 0> (next)
                more = Less (size, bound)
            }>
        }""",
        [(floats(3), np.float32(1000)), (floats(1), np.float32(0)), (floats(5), np.float32(1e20))],
    ),
    "carried tensors that change places": (
        """g (int64 count, float[2] x, float[2] y) => (float[2] p, float[2] q, int64[?] turns) {
            p, q, turns = Loop (count, "", x, y) <body = b (int64 i, bool c, float[2] u, float[2] v)
                    => (bool d, float[2] s, float[2] t, int64 j) {
                d = Identity (c) s = Identity (v) t = Add (u, v) j = Identity (i)
            }>
        }""",
        [(np.int64(count), floats(2), -floats(2) * 2) for count in (5, 0, 1, -3, 2)],
    ),
    "a branch and a slice within nested loops": (
        """g (int64 count, float[n] x) => (float total) <float zero = {0}, int64[1] one = {1}, int64 two = {2}> {
            total = Loop (count, "", zero) <body = outer (int64 i, bool c, float sum) => (bool d, float next) {
                d = Identity (c)
                next = Loop (i, "", sum) <body = inner (int64 j, bool e, float s) => (bool f, float t) {
                    f = Identity (e)
                    rest = Mod (j, two)
                    odd = Cast <to = 9> (rest)
                    t = If (odd) <then_branch = a () => (float u) {
                            start = Reshape (j, one) stop = Reshape (i, one)
                            part = Slice (x, start, stop) some = ReduceSum <keepdims = 0> (part) u = Add (s, some) },
                        else_branch = b () => (float v) { v = Cos (s) }>
                }>
            }>
        }""",
        [(np.int64(6), floats(4)), (np.int64(3), floats(7))],
    ),
    "a scan along other axes and backwards": (
        """g (float[2] h, float[2, n] x) => (float[2] last, float[2, n] y) {
            last, y = Scan <num_scan_inputs = 1, scan_input_axes = [1], scan_input_directions = [1],
                            scan_output_axes = [-1], scan_output_directions = [1],
                            body = b (float[2] s, float[2] v) => (float[2] t, float[2] out) {
                t = Add (s, v) out = Tanh (t)
            }> (h, x)
        }""",
        [(floats(2), floats(2, 5)), (floats(2), floats(2, 1))],
    ),
    "shapes, pads and bounds that are inputs": (
        """g (float[n, 6] x, int64[3] shape, int64[4] pads, int64[1] stop, int64 step) =>
                (float[?, ?, ?] a, float[?, ?] b, float[?, 6] c, int64[?] d) <int64[1] zero = {0}, int64 ten = {10}> {
            a = Reshape (x, shape)
            b = Pad (x, pads)
            c = Slice (x, zero, stop)
            d = Range (ten, step, step)
        }""",
        [
            (floats(4, 6), longs(0, -1, 2), longs(1, 0, 2, -3), longs(-1), np.int64(-3)),
            (floats(2, 6), longs(3, 2, 2), longs(0, 0, 0, 0), longs(2**63 - 1), np.int64(4)),
            (floats(2, 6), longs(-1, 1, 1), longs(-1, 4, 0, 1), longs(-(2**63)), np.int64(-1)),
        ],
    ),
    "a size from floats that only a check needs": (
        """g (float[2] x, float[1] size) => (float[2] y) {
            known = Shape (x)
            scaled = Cast <to = 1> (known)
            given = Cast <to = 7> (size)
            unused = ConstantOfShape (given)
            count = Size (unused)
            real = Cast <to = 1> (count)
            half = Div (real, scaled)
            length = Cast <to = 7> (half)
            unread = Reshape (x, length)
            y = Identity (x)
        }""",
        [(floats(2), np.float32([4]))],
    ),
    "functions that call functions, with defaults": (
        """g (float[n] x) => (float[n] y, float[n] z) {
            y = own.twice <slope = 0.5> (x)
            z = own.leaky (y)
        }
        <domain: "own", opset_import: ["" : 21]>
        leaky <slope: float = 0.25> (x) => (y) { y = LeakyRelu <alpha: float = @slope> (x) }
        <domain: "own", opset_import: ["" : 21, "own" : 1]>
        twice <slope> (x) => (y) { z = own.leaky <slope: float = @slope> (x) y = own.leaky (z) }""",
        [(floats(7),)],
    ),
    "sequences of a fixed length": (
        """g (float[n, 3] x) => (float[3, n, 1] y, int64 length) <int64 first = {0}, int64 last = {-1}> {
            columns = SplitToSequence <axis = 1> (x)
            column = SequenceAt (columns, last)
            fewer = SequenceErase (columns)
            turned = SequenceInsert (fewer, column, first)
            y = ConcatFromSequence <axis = 0, new_axis = 1> (turned)
            length = SequenceLength (fewer)
        }""",
        [(floats(2, 3),), (floats(4, 3),)],
    ),
}

# Those whose layers depend on values.
SPECIAL = {
    "axes that are computed from inputs": (
        """g (float[2, 3, 4] x, int64[1] axis) => (float[?, ?] y, float[?, ?, ?] z) {
            y = ReduceSum <keepdims = 0> (x, axis)
            negated = Neg (axis)
            z = Unsqueeze (y, negated)
        }""",
        [(floats(2, 3, 4), longs(axis)) for axis in (0, 2, 1, 2, -1)],
    ),
    "branches of different ranks": (
        """g (bool c, float[2, 3] x) => (float y) {
            some = If (c) <then_branch = t () => (a) { a = Flatten <axis = 0> (x) },
                           else_branch = e () => (b) { b = ReduceMax <keepdims = 0> (x) }>
            y = ReduceSum <keepdims = 0> (some)
        }""",
        [(condition, floats(2, 3)) for condition in (YES, NO, YES)],
    ),
    "a loop that fills a sequence": (
        """g (int64 count, float[n] x) => (float[?] y) <int64[1] zero = {0}, int64[1] one = {1}> {
            empty = SequenceEmpty ()
            full = Loop (count, "", empty) <body = b (int64 i, bool c, seq(float[?]) s) => (bool d, seq(float[?]) t) {
                d = Identity (c) stop = Reshape (i, one) part = Slice (x, zero, stop) t = SequenceInsert (s, part)
            }>
            y = ConcatFromSequence <axis = 0> (full)
        }""",
        [(np.int64(4), floats(5)), (np.int64(2), floats(5)), (np.int64(4), floats(2))],
    ),
    "scales that are inputs": (
        """g (float[1, 1, 2, 3] x, float[4] scales) => (float[?, ?, ?, ?] y) {
            y = Resize <mode = "linear"> (x, "", scales)
        }""",
        [(floats(1, 1, 2, 3), np.float32([1, 1, scale, 2])) for scale in (2, 1.5)],
    ),
}


@pytest.mark.parametrize("name", [*GENERAL, *SPECIAL])
def test_beside_onnx_runtime(name, tmp_path):
    text, feeds = (GENERAL | SPECIAL)[name]
    content = parsed(text)
    warnings, saved = converted(content, tmp_path)
    assert ("saved as it is" in warnings) == (name in SPECIAL)
    models = [tenon.load(source, backends, threads=1) for backends in BACKEND_LISTS for source in (content, saved)]
    compare(content, [*models, pickle.loads(pickle.dumps(models[0]))], feeds)


class RandomProgram:
    """Nested branches and loops on vectors whose lengths change."""

    def __init__(self, seed):
        self.dice = np.random.default_rng(seed)
        self.count = 0

    def name(self):
        self.count += 1
        return f"v{self.count}"

    def block(self, known, depth):
        """Its nodes, and the name of its result."""
        known, text = list(known), ""
        for _ in range(self.dice.integers(1, 4)):
            x, y, out = self.dice.choice(known), self.dice.choice(known), self.name()
            text += self.node(x, y, out, known, depth) + "\n"
            known.append(out)
        return text, known[-1]

    def node(self, x, y, out, known, depth):
        a, b, c, d, e = (self.name() for _ in range(5))
        total = f"{a} = ReduceSum ({y}) "
        kind = self.dice.integers(7 if depth < 3 else 5)
        if kind == 0:
            return f"{out} = Concat <axis = 0> ({x}, {y})"
        if kind == 1:
            return f"{a} = Size ({y}) {b} = Cast <to = 1> ({a}) {c} = Sub ({b}, {x}) {out} = Mod <fmod = 1> ({c}, five)"
        if kind == 2:
            return total + f"{b} = Cast <to = 7> ({a}) {out} = Slice ({x}, {b}, far)"
        if kind == 3:
            return total + f"{b} = Cast <to = 7> ({a}) {c} = Mod ({b}, three) {out} = Tile ({x}, {c})"
        if kind == 4:
            return f"{out} = Neg ({x})"
        if kind == 5:
            branches = [
                f"g () => (float[?] {last}) {{ {text} }}" for text, last in (self.block(known, depth + 1) for _ in "ab")
            ]
            return (
                total
                + f"{b} = Less ({a}, five) {out} = If ({b}) <then_branch = {branches[0]}, else_branch = {branches[1]}>"
            )
        text, last = self.block([*known, c, c], depth + 1)
        body = (
            f"g (int64 {d}, bool {e}, float[?] {c}) => (bool {e}_, float[?] {last}) {{ {text} {e}_ = Identity ({e}) }}"
        )
        return f'{a} = Size ({y}) {b} = Mod ({a}, turns) {out} = Loop ({b}, "", {x}) <body = {body}>'

    def text(self):
        body, last = self.block(["x", "y"], 0)
        constants = "float five = {5}, int64[1] three = {3}, int64 turns = {3}, int64[1] far = {40}"
        return f"g (float[n] x, float[m] y) => (float[?] {last}) <{constants}> {{ {body} }}"


@pytest.mark.parametrize("seed", range(SEEDS))
def test_random_programs(seed):
    content = parsed(RandomProgram(seed).text())
    models = [tenon.load(content, backends, threads=1) for backends in BACKEND_LISTS]
    dice = np.random.default_rng(seed)
    feeds = [[dice.integers(-3, 4, dice.integers(6)).astype(np.float32) for _ in "xy"] for _ in range(6)]
    compare(content, [*models, pickle.loads(pickle.dumps(models[-1]))], feeds)


def test_a_loop_of_a_known_count_has_outputs_of_known_shapes():
    text, _ = GENERAL["a scan along other axes and backwards"]
    model = tenon.load(parsed(text), shapes={"n": 7})
    assert [(port.shape, port.is_sized_by_run) for port in model.outputs] == [((2,), False), ((2, 7), False)]
    text, _ = GENERAL["carried tensors that change places"]
    assert str(tenon.load(parsed(text)).outputs[2]) == "'turns' int64[?]"


def test_branches_on_a_size_have_outputs_of_known_shapes():
    model = tenon.load(
        parsed("""g (float[n] x) => (float[?] y) <int64 four = {4}> {
            n = Size (x)
            c = Less (n, four)
            y = If (c) <then_branch = t () => (a) { a = Concat <axis = 0> (x, x) },
                        else_branch = e () => (b) { b = Neg (x) }>
        }""")
    )
    for length, expected in (3, 6), (5, 5):
        assert model(floats(length))[0].shape == model.outputs[0].shape == (expected,)
    assert not model.outputs[0].is_sized_by_run


def test_a_name_is_one_size_in_each_branch_unless_both_read_it():
    model = tenon.load(
        parsed("""g (bool c, float[b] shared, float[b, n] x, float[b, n] y) => (float[?, ?] z) {
            z = If (c) <then_branch = t () => (p) { p = Neg (x) }, else_branch = e () => (q) { q = Abs (y) }>
        }""")
    )
    assert model(YES, floats(2), floats(2, 5), floats(2, 0))[0].shape == (2, 5)
    with pytest.raises(ValueError, match="the dimension 'b' is 2 in the input 'x', but 3"):
        model(YES, floats(2), floats(2, 5), floats(3, 5))


def test_a_branch_that_cannot_run_fails_only_the_runs_that_take_it():
    model = tenon.load(
        parsed("""g (bool c, float[3] x) => (float[?] y) <int64[1] four = {4}> {
            y = If (c) <then_branch = t () => (a) { a = Reshape (x, four) }, else_branch = e () => (b) { b = Abs (x) }>
        }""")
    )
    with pytest.raises(ValueError, match=r"'a' \(Reshape"):
        model(YES, floats(3))
    assert model(NO, -np.ones(3, np.float32))[0].tolist() == [1, 1, 1]


ENDLESS = """g (bool c, float[%d] x) => (float[?] y) {
    y = Loop ("", c, x) <body = b (int64 i, bool d, float[?] v) => (bool e, float[?] w) { e = Identity (d) w = %s }>
}"""


@pytest.mark.parametrize("step", ["Identity (v)", "Neg (v)"])
def test_an_endless_loop_ends_at_its_deadline(step):
    model = tenon.load(parsed(ENDLESS % (2, step)))
    with pytest.raises(TimeoutError), tenon.Cancellation(timeout=0.05):
        model(YES, floats(2))
    assert model(NO, floats(2))[0].tolist() == floats(2).tolist()


def test_a_size_from_data_is_checked_before_it_is_allocated():
    model = tenon.load(parsed("g (int64[2] shape) => (float[?, ?] y) { y = ConstantOfShape (shape) }"))
    with pytest.raises(ValueError, match="below 0"):
        model(longs(-2, 3))
    with pytest.raises(ValueError, match="limit"):
        model(longs(2**20, 2**20))
    assert model(longs(2, 3))[0].shape == (2, 3)


def test_turns_must_collect_tensors_of_one_shape():
    model = tenon.load(
        parsed("""g (int64 count) => (int64[?, ?] y) <int64 zero = {0}, int64 one = {1}> {
            y = Loop (count, "") <body = b (int64 i, bool c) => (bool d, int64[?] r) {
                d = Identity (c) r = Range (zero, i, one)
            }>
        }""")
    )
    with pytest.raises(ValueError, match=r"Signed64\[1\] can't be stacked on Signed64\[1,0\]"):
        model(np.int64(2))


def test_recursion_and_deep_nesting_are_refused():
    with pytest.raises(ValueError, match="a function calls itself"):
        tenon.load(
            parsed("""g (float[2] x) => (float[2] y) { y = own.again (x) }
                <domain: "own", opset_import: ["own" : 1]> again (x) => (y) { y = own.again (x) }""")
        )
    body = "y0 = Neg (x)"
    for depth in range(25):
        branches = (
            f"then_branch = t () => (y{depth}) {{ {body} }}, else_branch = e () => (z{depth}) {{ z{depth} = Abs (x) }}"
        )
        body = f"y{depth + 1} = If (c) <{branches}>"
    with pytest.raises(ValueError, match="more than 24 deep"):
        tenon.load(parsed(f"g (bool c, float[2] x) => (float[2] y25) {{ {body} }}"))
