"""One loaded model against ONNX Runtime, at many sizes."""

import os
import pickle

import numpy as np
import onnxruntime
import pytest
from free_graphs import free_model, inputs_for
from onnxruntime.capi import onnxruntime_pybind11_state as errors
from runtimes import BACKEND_LISTS

import tenon

SEEDS = int(os.environ.get("TENON_TEST_SEEDS", "150"))
SIZES = [(2, 5, 7), (3, 8, 4), (1, 1, 1), (0, 3, 3), (1, 9, 1), (2, 0, 3), (2, 2, 2), (1, 4, 0), (2, 17, 6), (2, 5, 7)]


def in_onnx_runtime(model):
    """The sizes that it takes, with its result for each."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.enable_mem_reuse = False  # it guesses from the sizes' names which tensors are equally large
    session = onnxruntime.InferenceSession(model, options)
    for sizes in SIZES:
        try:
            yield sizes, session.run(None, inputs_for(*sizes))[0]
        except (errors.Fail, errors.InvalidArgument, errors.RuntimeException):
            continue


@pytest.mark.parametrize("seed", range(SEEDS))
def test_a_random_graph_equals_onnx_runtime_at_each_size(seed):
    content = free_model(seed).SerializeToString()
    expected = list(in_onnx_runtime(content))
    if not expected:
        pytest.skip("ONNX Runtime takes none of the sizes")
    models = [tenon.load(content, backends, threads=1) for backends in BACKEND_LISTS]
    for model in [*models, pickle.loads(pickle.dumps(models[-1]))]:
        for sizes, wanted in expected:
            actual = model(inputs_for(*sizes))[0]
            assert actual.shape == wanted.shape, sizes
            np.testing.assert_allclose(actual, wanted, rtol=1e-3, atol=1e-3, err_msg=str(sizes))
