#include "conform/LargestFinite.hpp"

#include <tenon/Difference.hpp>
#include <tenon/Elements.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <span>

namespace tenon {
namespace {

constexpr std::string_view kSums[] = {"Convolution2d",
                                      "DepthwiseConvolution2d",
                                      "FullyConnected",
                                      "BatchMatMul",
                                      "IntegerDense",
                                      "BlockDense",
                                      "Pooling2d",
                                      "Mean",
                                      "ReduceMean",
                                      "ReduceSum",
                                      "LayerNorm",
                                      "Rotary",
                                      "Dft",
                                      "Attention",
                                      "Recurrent"};
constexpr std::string_view kTranscendental[] = {"Exp",     "Log",      "Sin",  "Cos",       "Power",    "Sigmoid",
                                                "TanH",    "SoftReLu", "Elu",  "Erf",       "Gelu",     "GeluTanh",
                                                "Softmax", "Sinh",     "Cosh", "Attention", "Recurrent"};

bool IsAmong(std::span<const std::string_view> names, const std::string& name) {
    return std::ranges::count(names, name) > 0;
}

Dims PositionOf(size_t index, const Dims& dims) {
    Dims position = StridesOf(dims);
    for (size_t axis = 0; axis < dims.size(); ++axis) {
        position[axis] = index / position[axis] % dims[axis];
    }
    return position;
}

std::string ValueAt(const Array& array, size_t index) {
    const ElementType type(array.Info());
    if (type.type == DataType::Float64) {
        return fmt::format("{}", type.LoadReal<double>(array.Data(), index));
    }
    return IsFloatType(type.type) ? fmt::format("{}", type.LoadReal<float>(array.Data(), index))
                                  : fmt::format("{}", type.LoadInteger(array.Data(), index));
}

std::vector<size_t> WrongFloats(const Array& actual, const Array& expected, const Tolerance& tolerance) {
    const std::vector<double> got = actual.ToDoubles();
    const std::vector<double> wanted = expected.ToDoubles();
    const double largest = conform::LargestFinite(wanted);

    std::vector<size_t> wrong;
    for (size_t index = 0; index < wanted.size(); ++index) {
        const double want = wanted[index];
        const double allowed = tolerance.absolute + tolerance.relative * std::abs(want) + tolerance.ofLargest * largest;
        const bool agrees = std::isfinite(want) ? std::abs(got[index] - want) <= allowed
                                                : got[index] == want || (std::isnan(want) && std::isnan(got[index]));
        if (!agrees) {
            wrong.push_back(index);
        }
    }
    return wrong;
}

std::vector<size_t> WrongIntegers(const Array& actual, const Array& expected, const Tolerance& tolerance) {
    const ElementType type(expected.Info());
    std::vector<size_t> wrong;
    for (size_t index = 0; index < expected.Count(); ++index) {
        const int64_t got = type.LoadInteger(actual.Data(), index);
        const int64_t want = type.LoadInteger(expected.Data(), index);
        if (type.IsQuantized() ? std::abs(got - want) > tolerance.steps : got != want) {
            wrong.push_back(index);
        }
    }
    return wrong;
}

} // namespace

Tolerance ToleranceOf(const std::string& operation, DataType output, Precision precision) {
    const bool isTranscendental = IsAmong(kTranscendental, operation);
    if (!IsFloatType(output)) {
        return {.steps = operation == "Softmax" || (isTranscendental && output == DataType::QSymmS16) ? 1 : 0};
    }

    if (output == DataType::Float64) {
        constexpr double kRelative = 1e-13;
        return {.absolute = 0x1p-1022, .relative = kRelative, .ofLargest = IsAmong(kSums, operation) ? kRelative : 0};
    }

    // A value too small to be normal may be flushed to 0.
    const bool isHalf = output == DataType::Float16;
    const double relative = isHalf ? 2e-3 : 1e-5;
    const double tiny = isHalf ? 0x1p-14 : 0x1p-126;
    const bool isSum = IsAmong(kSums, operation);
    if (precision == Precision::Exact) {
        return {.absolute = isTranscendental ? std::max(tiny, 1e-6) : tiny,
                .relative = relative,
                .ofLargest = isSum ? 2 * relative : 0};
    }
    const bool mayBeHalf = isHalf || precision == Precision::Half;
    const double inFloats = isTranscendental ? 1e-5 : tiny;
    return {
        .absolute = mayBeHalf ? 0x1p-14 : inFloats, .relative = mayBeHalf ? 2e-3 : 1e-4, .ofLargest = isSum ? 1e-2 : 0};
}

std::optional<std::string> Difference(const Array& actual, const Array& expected, const Tolerance& tolerance) {
    if (actual.Info().GetDataType() != expected.Info().GetDataType() ||
        !SameButForOnes(actual.Info().GetShape(), expected.Info().GetShape())) {
        return fmt::format("it is {}, but should be {}", ToString(actual.Info()), ToString(expected.Info()));
    }

    // A Boolean that a layer writes is the byte 0 or 1, and no other.
    const auto asWritten = [](const Array& array) {
        return Array::FromBytes({array.Info().GetShape(), DataType::UInt8}, array.Data(), array.Bytes());
    };
    if (expected.Info().GetDataType() == DataType::Boolean) {
        return Difference(asWritten(actual), asWritten(expected), tolerance);
    }

    const std::vector<size_t> wrong = IsFloatType(expected.Info().GetDataType())
                                          ? WrongFloats(actual, expected, tolerance)
                                          : WrongIntegers(actual, expected, tolerance);
    if (static_cast<double>(wrong.size()) <= tolerance.outliers * static_cast<double>(expected.Count())) {
        return std::nullopt;
    }
    return fmt::format("{} of {} values differ; the first, at {}, is {} and should be {}", wrong.size(),
                       expected.Count(), ToString(PositionOf(wrong[0], DimsOf(expected.Info()))),
                       ValueAt(actual, wrong[0]), ValueAt(expected, wrong[0]));
}

} // namespace tenon
