"""Large outputs take the memory of those that Python has dropped, and never that of one that it holds."""

import gc
import subprocess
import sys

import numpy as np
import onnx
import pytest

import tenon

LARGE = 1 << 19  # floats

GRAPHS = {
    "planned": "(float[n] x) => (float[n] y) { y = Neg(x) }",
    "sized by the run": "(float[n] x) => (float[m] y) { all = Equal(x, x) minus = Neg(x) y = Compress(minus, all) }",
    "tied": "(float[n] x, float[1] past) => (float[n] y, float[1] present) { y = Neg(x) present = Exp(past) }",
}


@pytest.fixture(params=GRAPHS)
def negate(request):
    text = f'<ir_version: 10, opset_import: ["" : 21]> test {GRAPHS[request.param]}'
    model = tenon.load(onnx.parser.parse_model(text).SerializeToString(), threads=1)
    runner = model.session() if request.param == "tied" else model
    return lambda value, count=LARGE: runner(np.full(count, value, np.float32))[0]


def test_a_dropped_output_is_used_again_even_after_other_allocations(negate):
    address = negate(1).ctypes.data
    others = [np.ones(LARGE + extra, np.float32) for extra in range(4)]
    again = negate(2)
    assert again.ctypes.data == address
    assert (again == -2).all()
    assert all((other == 1).all() for other in others)


def test_an_output_that_is_held_by_a_view_is_not_written_again(negate):
    views = [negate(value)[::1000] for value in range(4)]
    assert [set(view) for view in views] == [{0}, {-1}, {-2}, {-3}]


def test_a_small_output_does_not_hold_the_large_block(negate):
    address = negate(1).ctypes.data
    small = negate(2, 10)
    assert negate(3).ctypes.data == address
    assert small.tolist() == [-2] * 10


def test_outputs_follow_sizes_that_grow_and_shrink(negate):
    for value, count in enumerate([LARGE, 3 * LARGE, 2 * LARGE, 0, LARGE + 1, 1]):
        np.testing.assert_array_equal(negate(value, count), np.full(count, -value))


def test_an_output_outlives_its_model():
    text = f'<ir_version: 10, opset_import: ["" : 21]> test {GRAPHS["planned"]}'
    output = tenon.load(onnx.parser.parse_model(text).SerializeToString())(np.ones(LARGE, np.float32))[0]
    gc.collect()
    output += 3
    assert (output == 2).all()


GENERATION = """
import mmap, sys, numpy as np, tenon
def resident_bytes():
    return int(open("/proc/self/statm").read().split()[1]) * mmap.PAGESIZE
model = tenon.load(sys.stdin.buffer.read(), threads=1)
caches, entry = [np.ones((0, 256), np.float32)] * 8, np.ones((1, 256), np.float32)
before = resident_bytes()
np.ones(16 << 20, np.uint8)  # once it is freed, glibc takes smaller blocks from its heap
for _ in range(600):
    caches = list(model(True, entry, *caches))
print((resident_bytes() - before) / sum(cache.nbytes for cache in caches))
"""


def test_caches_that_grow_from_call_to_call_leave_few_holes_in_the_heap():
    pasts = ", ".join(f"float[n, 256] past{index}" for index in range(8))
    presents = ", ".join(f"present{index}" for index in range(8))
    nodes = " ".join(f"longer{index} = Concat<axis = 0>(past{index}, entry)" for index in range(8))
    branch = f"branch () => ({presents.replace('present', 'longer')}) {{ {nodes} }}"
    graph = f"""(bool flag, float[1, 256] entry, {pasts}) => ({presents}) {{
        {presents} = If(flag) <then_branch = {branch}, else_branch = {branch}>
    }}"""
    model = onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["" : 21]> test {graph}')
    command = [sys.executable, "-c", GENERATION]
    times_the_caches = float(subprocess.check_output(command, input=model.SerializeToString()))
    assert times_the_caches < 8  # three are alive at once: the inputs, the branch's results and the outputs
