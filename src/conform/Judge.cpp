#include "conform/Judge.hpp"

#include "conform/CaseBuilder.hpp"
#include "conform/GuardedRun.hpp"
#include "conform/LargestFinite.hpp"
#include "ops/Operators.hpp"

#include <tenon/Difference.hpp>
#include <tenon/Elements.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace tenon::conform {
namespace {

using Kind = Outcome::Kind;

/// Arithmetic other than CpuRef's may round this share of values the other way. Truncating does so for half.
constexpr double kRoundedOtherwise = 1.0 / 8;

Case Alone(const Layer& layer, const Tensors& known) {
    Case alone{{layer}, {}, layer.outputs};
    for (const Operand& input : layer.inputs) {
        if (!input.constant) {
            alone.inputs.emplace(input.id, known.at(input.id));
        }
    }
    return alone;
}

/// For quantized results within a step of CpuRef's. Which way a value near halfway goes is not held against them: those
/// are found by running CpuRef with steps a little finer and a little coarser.
std::optional<std::string> FindMisrounding(const NamedBackend& reference, Case alone, size_t port,
                                           const Array& actual) {
    const float scale = actual.Info().GetQuantizationScale();
    std::vector<Array> bounds;
    for (const float factor : {0.999F, 1.001F}) {
        alone.layers[0].outputs[port].info.SetQuantizationScale(scale * factor);
        bounds.push_back(RunGuarded(reference, alone).outputs.at(port));
    }
    const ElementType type(actual.Info());
    size_t wrong = 0;
    for (size_t index = 0; index < actual.Count(); ++index) {
        const auto [lowest, highest] =
            std::minmax({type.LoadInteger(bounds[0].Data(), index), type.LoadInteger(bounds[1].Data(), index)});
        const int64_t value = type.LoadInteger(actual.Data(), index);
        wrong += value < lowest || value > highest ? 1 : 0;
    }
    if (static_cast<double>(wrong) <= 2 + kRoundedOtherwise * static_cast<double>(actual.Count())) {
        return std::nullopt;
    }
    return fmt::format("{} of {} values are a step off, so it doesn't round to nearest", wrong, actual.Count());
}

Outcome RunWitnessed(const Judge& judge, const Case& testCase, const std::vector<Array>& expected,
                     const Witness& witness) {
    witness(&testCase, expected);
    Outcome outcome = RunGuarded(judge.backend, testCase);
    witness(nullptr, {});
    return outcome;
}

Tolerance ToleranceFor(const Layer& layer, DataType output, Precision precision) {
    if (!IsArithmeticComposite(layer.type)) {
        return ToleranceOf(OperationName(layer), output, precision);
    }
    // It has sums and, unless it is a convolution, functions that are computed in floats.
    Tolerance tolerance = ToleranceOf("Mean", output, precision);
    if (!HasWeights(layer.type) && (IsFloatType(output) || IsQuantizedType(output))) {
        const Tolerance ofFunctions = ToleranceOf("Softmax", output, precision);
        tolerance.absolute = ofFunctions.absolute;
        tolerance.steps = ofFunctions.steps;
    }
    return tolerance;
}

/// Earlier layers can leave numbers so near the end of Float32's range that a sum of them overflows in one order and
/// not in another. Each backend chooses its order, so such a sum has no one right result.
bool MayOverflowInSomeOrder(const Case& alone) {
    constexpr float kLargestTerm = 0x1p110F;
    const auto hasHugeTerm = [](const auto& input) {
        const Array& array = input.second;
        return array.Info().GetDataType() == DataType::Float32 &&
               std::ranges::any_of(array.As<float>(),
                                   [](float term) { return std::isfinite(term) && std::abs(term) > kLargestTerm; });
    };
    const bool isSum = ToleranceFor(alone.layers[0], DataType::Float32, Precision::Exact).ofLargest > 0;
    return isSum && std::ranges::any_of(alone.inputs, hasHugeTerm);
}

/// The limit for a sum is a share of the largest output, which stands for the size of its terms. A reduction may have
/// so few outputs that the terms cancel in each. Its limit is then no less than the last digits of the terms'
/// magnitudes.
double RoundingOfCancelledTerms(const NamedBackend& reference, Case alone) {
    constexpr double kLastDigits = 0x1p-22;
    const Layer& layer = alone.layers[0];
    const std::string operation = OperationName(layer);
    const bool isReducingSum = operation == "Mean" || operation == "ReduceMean" || operation == "ReduceSum";
    if (!isReducingSum || alone.inputs.empty() || layer.Input().GetDataType() != DataType::Float32 ||
        layer.Output().GetDataType() != DataType::Float32) {
        return 0;
    }
    for (float& term : alone.inputs.begin()->second.As<float>()) {
        term = std::abs(term);
    }
    return kLastDigits * LargestFinite(RunGuarded(reference, alone).outputs.at(0).ToDoubles());
}

std::optional<std::string> FindOutputFault(const Judge& judge, const Case& alone, size_t port, const Array& got,
                                           const Array& wanted) {
    Tolerance tolerance = ToleranceFor(alone.layers[0], wanted.Info().GetDataType(), judge.backend.precision);
    std::optional<std::string> difference = Difference(got, wanted, tolerance);
    if (const double rounding = difference ? RoundingOfCancelledTerms(judge.reference, alone) : 0; rounding > 0) {
        tolerance.absolute += rounding;
        tolerance.ofLargest = 0;
        return Difference(got, wanted, tolerance) ? difference : std::nullopt;
    }
    if (!difference || judge.isExact || !wanted.Info().IsQuantized()) {
        return difference;
    }
    tolerance.steps = 1;
    difference = Difference(got, wanted, tolerance);
    return difference ? difference : FindMisrounding(judge.reference, alone, port, got);
}

std::optional<std::string> FindLayerFault(const Judge& judge, const Case& alone, const Outcome& got,
                                          const Outcome& wanted) {
    if (wanted.kind == Kind::Threw) {
        return got.kind == Kind::Ran ? std::optional("the run should fail, as CpuRef's does: " + wanted.reason)
                                     : std::nullopt;
    }
    if (got.kind == Kind::Threw) {
        return "the run fails: " + got.reason;
    }

    for (size_t port = 0; port < wanted.outputs.size(); ++port) {
        if (const auto fault = FindOutputFault(judge, alone, port, got.outputs[port], wanted.outputs[port])) {
            return wanted.outputs.size() == 1 ? *fault : fmt::format("output {}: {}", port, *fault);
        }
    }
    return std::nullopt;
}

Verdict TryTogether(const Judge& judge, const Case& testCase, const Tensors& known, const Witness& witness) {
    Verdict verdict{.culprit = testCase};
    for (const Operand& output : testCase.outputs) {
        verdict.expected.push_back(known.at(output.id));
    }
    const Outcome got = RunWitnessed(judge, testCase, verdict.expected, witness);
    if (got.kind == Kind::Refused) {
        return {.isRefused = true};
    }
    verdict.fault = got.reason;
    for (size_t port = 0; port < testCase.outputs.size(); ++port) {
        const Array& expected = verdict.expected[port];
        Tolerance tolerance = ToleranceOf("Mean", expected.Info().GetDataType(), judge.backend.precision);
        if (judge.backend.precision != Precision::Exact) {
            // A layer may be allowed more alone than in company, or less, and later layers can magnify that.
            tolerance.outliers = kRoundedOtherwise;
        }
        if (!judge.isExact) {
            tolerance.steps = 1;
            tolerance.outliers = kRoundedOtherwise;
        }
        if (const auto difference =
                verdict.fault.empty() ? Difference(got.outputs[port], expected, tolerance) : std::nullopt) {
            verdict.fault = fmt::format("output {} is not what these layers give one by one: {}", port, *difference);
        }
    }
    return verdict;
}

} // namespace

Verdict Judge::Try(const Case& testCase, const Witness& witness) const {
    Tensors known = testCase.inputs;
    for (const Layer& layer : testCase.layers) {
        const Case alone = Alone(layer, known);
        if (&layer != testCase.layers.data() && MayOverflowInSomeOrder(alone)) {
            return {};
        }
        const Outcome wanted = RunGuarded(reference, alone);
        const Outcome got = RunWitnessed(*this, alone, wanted.outputs, witness);
        const auto remember = [&](const Outcome& outcome) {
            for (size_t port = 0; port < layer.outputs.size(); ++port) {
                known[layer.outputs[port].id] = outcome.outputs[port];
            }
        };
        if (got.kind == Kind::Refused || wanted.kind == Kind::Refused) {
            if (testCase.layers.size() == 1 || wanted.kind != Kind::Ran) {
                return {.isRefused = true};
            }
            remember(wanted); // the backend may yet take it in company
            continue;
        }
        if (const auto fault = got.kind == Kind::Misbehaved ? got.reason : FindLayerFault(*this, alone, got, wanted)) {
            return {false, *fault, alone, wanted.outputs};
        }
        if (got.kind == Kind::Threw) {
            return {};
        }
        remember(got);
    }
    return testCase.layers.size() > 1 ? TryTogether(*this, testCase, known, witness) : Verdict();
}

} // namespace tenon::conform
