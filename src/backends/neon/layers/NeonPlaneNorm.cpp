#include "neon/Machine.hpp"
#include "neon/TransformerKernels.hpp"
#include "neon/layers/Patterns.hpp"

#include <tenon/backend/Pooling.hpp>

#include <algorithm>

// A norm over the last axes, with a scale and a bias for each plane. It is spelled as
//     centred = x - Mean(x)
//     unit = centred * Rsqrt(Mean(centred * centred) + epsilon)
// and perhaps unit * scale + bias. Each plane goes through all that while it is in the cache.
namespace tenon::neon {
namespace {

struct PlaneNorm {
    std::vector<const Layer*> layers;
    std::vector<Operand> inputs; ///< x and epsilon, and perhaps the scale and the bias
    Dims means;                  ///< the shape of x with 1 for the axes of a plane
};

/// The mean that writes a tensor, if it keeps its axes and those are the last.
const Layer* MeanOfPlanes(const Writers& writers, const Operand& tensor) {
    const Layer* mean = writers.Of(tensor, LayerType::Reduce);
    if (mean == nullptr || mean->Input().GetDataType() != DataType::Float32) {
        return nullptr;
    }
    const Reduction reduction(*mean);
    const bool isMatch = reduction.operation == armnn::ReduceOperation::Mean &&
                         std::ranges::is_sorted(reduction.isReduced) &&
                         DimsOf(tensor.info).size() == reduction.isReduced.size();
    return isMatch ? mean : nullptr;
}

/// `unit` is a product.
std::optional<PlaneNorm> MatchUnitPlanes(const Writers& writers, const Layer& unit) {
    const Operand& centred = unit.inputs[0];
    const Layer* root = writers.Of(unit.inputs[1], ElementwiseOp::Rsqrt);
    const Layer* sum = root == nullptr ? nullptr : writers.Of(root->inputs[0], ElementwiseOp::Addition);
    const Layer* variance = sum == nullptr ? nullptr : MeanOfPlanes(writers, sum->inputs[0]);
    const Layer* square =
        variance == nullptr ? nullptr : writers.Of(variance->inputs[0], ElementwiseOp::Multiplication);
    const Layer* difference = square == nullptr ? nullptr : writers.Of(centred, ElementwiseOp::Subtraction, 3);
    const Layer* mean = difference == nullptr ? nullptr : MeanOfPlanes(writers, difference->inputs[1]);
    if (mean == nullptr || square->inputs[0].id != centred.id || square->inputs[1].id != centred.id ||
        mean->inputs[0].id != difference->inputs[0].id || sum->Input(1).GetNumElements() != 1) {
        return std::nullopt;
    }
    const Dims whole = DimsOf(unit.Output());
    const Dims means = DimsOf(mean->Output());
    if (DimsOf(mean->Input()) != whole || DimsOf(difference->Input()) != whole || DimsOf(square->Output()) != whole ||
        DimsOf(variance->Output()) != means || DimsOf(root->Output()) != means) {
        return std::nullopt;
    }
    return PlaneNorm{{mean, difference, square, variance, sum, root, &unit}, {mean->inputs[0], sum->inputs[1]}, means};
}

/// Whether broadcasting gives the planes a tensor's elements in order, over and over.
bool RepeatsOverPlanes(const TensorInfo& factors, const Dims& means) {
    const Dims own = DimsOf(factors);
    const auto first = std::ranges::find_if(own, [](size_t size) { return size != 1; });
    return own.size() <= means.size() && std::equal(first, own.end(), means.end() - (own.end() - first));
}

/// `last` is a sum.
std::optional<PlaneNorm> MatchScaledPlanes(const Writers& writers, const Layer& last) {
    const Layer* scaled = writers.Of(last.inputs[0], ElementwiseOp::Multiplication);
    const Layer* unit = scaled == nullptr ? nullptr : writers.Of(scaled->inputs[0], ElementwiseOp::Multiplication);
    std::optional<PlaneNorm> norm = unit == nullptr ? std::nullopt : MatchUnitPlanes(writers, *unit);
    if (!norm || DimsOf(scaled->Input(1)) != DimsOf(last.Input(1)) || !RepeatsOverPlanes(last.Input(1), norm->means)) {
        return std::nullopt;
    }
    norm->layers.insert(norm->layers.end(), {scaled, &last});
    norm->inputs.insert(norm->inputs.end(), {scaled->inputs[1], last.inputs[1]});
    return norm;
}

Workload MakePlaneNorm(const Engine& engine, const PlaneNorm& norm) {
    const TensorInfo& input = norm.inputs[0].info;
    const size_t count = ElementCount(norm.means);
    const size_t length = input.GetNumElements() / count;
    const bool isScaled = norm.inputs.size() > 2;
    const size_t period = isScaled ? norm.inputs[2].info.GetNumElements() : count;
    const Split planes(count, engine.scheduler->Engage(input.GetNumBytes() / machine::kCopiedBytesPerNanosecond));
    const auto run = [=](const TensorPack& pack) {
        engine.scheduler->Run(planes.threads, planes.tasks, [&](size_t task, size_t /*thread*/) {
            for (size_t plane = planes.Begin(task), lines = 0; plane < planes.End(task); plane += lines) {
                const size_t channel = plane % period;
                lines = std::min(planes.End(task) - plane, period - channel);
                engine.kernels->transformer->layerNorm({.input = pack.Input<float>(0) + plane * length,
                                                        .scale = isScaled ? pack.Input<float>(2) + channel : nullptr,
                                                        .bias = isScaled ? pack.Input<float>(3) + channel : nullptr,
                                                        .output = pack.Output<float>(0) + plane * length,
                                                        .lines = lines,
                                                        .length = length,
                                                        .epsilon = *pack.Input<float>(1),
                                                        .isRms = false,
                                                        .scalesWholeLines = true});
            }
        });
    };
    return {"NeonInstanceNormalizationFloat32", run};
}

} // namespace

std::optional<Pattern> MatchNormOfPlanes(const Engine& engine, const Writers& writers, const Layer& last) {
    std::optional<PlaneNorm> norm;
    if (last.type == LayerType::Addition && IsOfFloats(last, ElementwiseOp::Addition)) {
        norm = MatchScaledPlanes(writers, last);
    } else if (last.type == LayerType::Multiplication && IsOfFloats(last, ElementwiseOp::Multiplication)) {
        norm = MatchUnitPlanes(writers, last);
    }
    if (!norm) {
        return std::nullopt;
    }
    return Pattern{.layers = norm->layers, .inputs = norm->inputs, .workload = MakePlaneNorm(engine, *norm)};
}

} // namespace tenon::neon
