#include "conform/CaseBuilder.hpp"
#include "graph/Graph.hpp"

#include <tenon/backend/Random.hpp>
#include <tenon/backend/Selection.hpp>
#include <tenon/backend/Suppression.hpp>

#include <algorithm>

// Random layers of the types that pick by value, or at random.
namespace tenon::conform {
namespace {

Operand FloatsBetween(CaseBuilder& b, const Dims& dims, double lowest, double highest) {
    std::vector<float> values(ElementCount(dims));
    std::ranges::generate(values, [&] { return static_cast<float>(b.dice.Real(lowest, highest)); });
    return b.NewInput(Array::FromReals({ShapeOf(dims), DataType::Float32}, values));
}

std::optional<Layer> ProposeTopK(CaseBuilder& b, LayerType type, const Operand& input) {
    const Dims dims = DimsOf(input.info);
    if (dims.empty() || dims.back() == 0) {
        return std::nullopt;
    }
    TopKDescriptor descriptor;
    descriptor.count =
        static_cast<unsigned int>(b.dice.Between(1, std::min(dims.back(), b.dice.Pick<size_t>({3, 99}))));
    descriptor.wantsLargest = !b.dice.OneIn(3);
    return b.Propose(type, Share(descriptor), {input}, {});
}

std::optional<Layer> ProposeNonZero(CaseBuilder& b, LayerType type, const Operand& input) {
    return b.Propose(type, Share(armnn::NullDescriptor()), {input}, {});
}

std::optional<Layer> ProposeUnique(CaseBuilder& b, LayerType type, const Operand& input) {
    UniqueDescriptor descriptor;
    descriptor.isSorted = b.dice.OneIn(2);
    return b.Propose(type, Share(descriptor), {input}, {});
}

/// The input is the scores.
std::optional<Layer> ProposeSuppression(CaseBuilder& b, LayerType type, const Operand& input) {
    const Dims dims = DimsOf(input.info);
    NonMaxSuppressionDescriptor descriptor;
    descriptor.count = static_cast<unsigned int>(b.dice.Between(1, 20));
    descriptor.hasCentres = b.dice.OneIn(2);
    descriptor.dropsAtThreshold = b.dice.OneIn(2);
    return b.Propose(type, Share(descriptor),
                     {FloatsBetween(b, {dims[0], dims[2], 4}, 0, 1), input, FloatsBetween(b, {}, 0.1, 0.6),
                      FloatsBetween(b, {}, -2, 1)},
                     {});
}

/// The input is the scores.
std::optional<Layer> ProposeDetection(CaseBuilder& b, LayerType type, const Operand& input) {
    const Dims dims = DimsOf(input.info);
    armnn::DetectionPostProcessDescriptor d;
    d.m_NumClasses = static_cast<uint32_t>(dims[2] - b.dice.Below(2));
    d.m_MaxDetections = static_cast<uint32_t>(b.dice.Between(1, 20));
    d.m_MaxClassesPerDetection = b.dice.Pick({1U, 1U, 2U});
    d.m_DetectionsPerClass = b.dice.Pick({1U, 3U, 100U});
    d.m_UseRegularNms = b.dice.OneIn(2);
    d.m_NmsScoreThreshold = b.dice.Pick({-1e9F, 0.0F, 0.5F});
    d.m_NmsIouThreshold = b.dice.Pick({0.2F, 0.6F});
    d.m_ScaleX = d.m_ScaleY = 10;
    d.m_ScaleW = d.m_ScaleH = 5;
    const Array anchors = Array::FromReals({ShapeOf({dims[1], 4}), DataType::Float32}, std::vector(dims[1] * 4, 0.5F));
    return b.Propose(type, Share(d), {FloatsBetween(b, {1, dims[1], 4}, -5, 5), input, b.NewConstant(anchors)}, {});
}

std::optional<Layer> ProposeRandom(CaseBuilder& b, LayerType type, const Operand& input) {
    RandomDescriptor descriptor;
    descriptor.shape = {static_cast<unsigned int>(b.Size(5)), static_cast<unsigned int>(b.Size(65))};
    return b.Propose(type, Share(descriptor), {input}, {});
}

constexpr Recipe kSelectionRecipes[] = {
    {LayerType::TopK, ProposeTopK},
    {LayerType::NonZero, ProposeNonZero},
    {LayerType::Unique, ProposeUnique, 2},
    {LayerType::NonMaxSuppression, ProposeSuppression, 3},
    {LayerType::DetectionPostProcess, ProposeDetection, 3},
    {LayerType::Random, ProposeRandom, 0},
};

} // namespace

std::span<const Recipe> SelectionRecipes() { return kSelectionRecipes; }

} // namespace tenon::conform
