"""Each function that is a formula of others, over the whole range of floats and doubles, against long doubles."""

import math

import numpy as np
import pytest
from runtimes import check, in_tenon, one_node

from tools.tflite_writer import ModelWriter

Long = np.longdouble
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def sweep(dtype, seed=0):
    """Numbers of every magnitude and both signs, more of those that functions bend at, and the ends of the range."""
    random, limits = np.random.default_rng(seed), np.finfo(dtype)
    overflow = float(np.log(limits.max))
    sizes = np.concatenate(
        [
            np.exp2(random.uniform(limits.minexp, limits.maxexp, 4000)),
            random.uniform(0, 12, 2000),
            random.uniform(12, overflow + 20, 1000),
            np.linspace(overflow - 1, overflow + 1, 50),
            np.arange(1, 200) * np.pi / 2,
            [0, limits.tiny, limits.max],
        ]
    ).astype(dtype)
    return random.permutation(np.concatenate([sizes, -sizes, np.array([np.nan], dtype)]))


def softplus(x):
    return np.maximum(x, 0) + np.log1p(np.exp(-np.abs(x)))


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def in_doubles(function):
    """For what NumPy lacks. C's functions of doubles are right to their last bit or two."""
    return lambda x: np.vectorize(function)(x.astype(np.float64)).astype(Long)


def tanh_gelu(x):
    return x * sigmoid(2 * np.sqrt(2 / np.arccos(Long(-1))) * (x + Long("0.044715") * x**3))


def single(value):
    """An attribute is a float, also for doubles."""
    return Long(np.float32(value))


FUNCTIONS = [
    ("Celu", {"alpha": 0.25}, lambda x: np.where(x > 0, x, np.expm1(4 * x) / 4)),
    ("Cosh", {}, np.cosh),
    ("Elu", {}, lambda x: np.where(x > 0, x, np.expm1(x))),
    ("Erf", {}, in_doubles(math.erf)),
    ("Mish", {}, lambda x: x * np.tanh(softplus(x))),
    ("Reciprocal", {}, lambda x: 1 / x),
    ("Selu", {}, lambda x: single(1.05070102) * np.where(x > 0, x, single(1.67326319) * np.expm1(x))),
    ("Shrink", {"lambd": -1.0, "bias": 2.0}, lambda x: np.where(x < 1, x + 2, np.where(x > -1, x - 2, 0))),
    ("Sigmoid", {}, sigmoid),
    ("Sign", {}, np.sign),
    ("Sinh", {}, np.sinh),
    ("Softplus", {}, softplus),
    ("Softsign", {}, lambda x: x / (1 + np.abs(x))),
    ("Swish", {}, lambda x: x * sigmoid(x)),
    ("Tan", {}, np.tan),
    ("Tanh", {}, np.tanh),
    ("ThresholdedRelu", {}, lambda x: np.where(x > 1, x, 0)),
    ("Gelu", {}, lambda x: x / 2 * in_doubles(math.erfc)(-x / np.sqrt(Long(2)))),
    ("Gelu", {"approximate": "tanh"}, tanh_gelu),
    ("HardSwish", {}, lambda x: x * np.clip((x + 3) / 6, 0, 1)),
]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("name", "attributes", "function"), FUNCTIONS, ids=[row[0] for row in FUNCTIONS])
def test_a_function_over_the_whole_range(name, attributes, function, dtype):
    x, limits = sweep(dtype), np.finfo(dtype)
    # A factor of the result may be flushed to 0 once it is too small to be normal.
    flushed = 1000 * limits.tiny
    # Far below 0, Gelu magnifies the rounding of its own argument.
    is_steep = name == "Gelu"
    check(
        one_node(name, x, opset=24, **attributes).in_tenon(),
        function(x.astype(Long)).astype(dtype),
        rtol=32 * limits.eps,
        atol=limits.eps / 1000 if is_steep else flushed,
    )


def test_hard_sigmoid_over_the_whole_range():
    x = sweep(np.float32)
    expected = np.clip(single(0.2) * x.astype(Long) + 0.5, 0, 1).astype(np.float32)
    check(one_node("HardSigmoid", x).in_tenon(), expected, atol=1e-7)


def pairs(dtype):
    ends = np.array([0, np.inf, -np.inf, np.nan, 3, -3, 6], dtype)
    left, right = np.meshgrid(ends, ends)
    return np.append(sweep(dtype, 1), left), np.append(sweep(dtype, 2), right)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_mod_is_exact(dtype):
    x, y = pairs(dtype)
    check(one_node("Mod", x, y, fmod=1).in_tenon(), np.fmod(x.astype(Long), y.astype(Long)).astype(dtype))


def test_floor_mod_is_rounded_once():
    x, y = pairs(np.float32)
    writer = ModelWriter()
    left, right, result = (writer.tensor(name, x.shape, np.float32, None) for name in "xyz")
    model = writer.finish([left, right], [writer.operator("FLOOR_MOD", [left, right], result)])
    check(in_tenon(model, [x, y]), np.mod(x.astype(Long), y.astype(Long)).astype(np.float32))


def test_a_mean_of_large_numbers_is_finite():
    terms = [np.abs(sweep(np.float32, seed)) for seed in (1, 1, 2)]
    expected = (sum(term.astype(Long) for term in terms) / 3).astype(np.float32)
    check(one_node("Mean", *terms).in_tenon(), expected, rtol=1e-6, atol=1e-37)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_log_of_exponentials_over_the_whole_range(dtype):
    x = np.stack(pairs(dtype), 1)
    x = x[~np.isnan(x).any(1)]
    expected = np.logaddexp.reduce(x.astype(Long), 1, keepdims=True).astype(dtype)
    epsilon = np.finfo(dtype).eps
    check(one_node("ReduceLogSumExp", x, opset=13, axes=[1]).in_tenon(), expected, rtol=4 * epsilon, atol=4 * epsilon)
