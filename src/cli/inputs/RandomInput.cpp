#include "RandomInput.hpp"

#include <tenon/Elements.hpp>

#include <algorithm>
#include <set>

namespace tenon::cli {
namespace {

/// The fewest places that the indices of a layer choose among, if it has indices.
std::optional<size_t> IndexedSize(const LayerReport& layer) {
    if (layer.type != LayerType::Gather && layer.type != LayerType::GatherNd && layer.type != LayerType::ScatterNd) {
        return std::nullopt;
    }
    Dims sizes = DimsOf(layer.inputs[0].info);
    if (layer.type == LayerType::Gather) {
        const auto field = std::ranges::find(layer.parameters, "Axis", &armnn::FieldList::value_type::first);
        const int64_t axis = std::get<int64_t>(field->second);
        return sizes[static_cast<size_t>(axis < 0 ? axis + std::ssize(sizes) : axis)];
    }
    sizes.resize(DimsOf(layer.inputs[1].info).back());
    return sizes.empty() ? std::nullopt : std::optional(std::ranges::min(sizes));
}

/// The highest value of an input with which the integers that are computed from it are likely to be valid indices.
int64_t HighestIndex(TensorId input, const NetworkReport& network) {
    int64_t highest = INT64_MAX;
    std::set<TensorId> derived = {input};
    const auto isDerived = [&](const TensorReport& tensor) { return derived.contains(tensor.id); };
    for (const LayerReport& layer : network.layers) {
        const std::optional<size_t> size = IndexedSize(layer);
        if (size && isDerived(layer.inputs[1])) {
            highest = std::min(highest, std::max<int64_t>(static_cast<int64_t>(*size) - 1, 0));
        } else if (std::ranges::any_of(layer.inputs, isDerived) && IsIntegerType(layer.outputs[0].info.GetDataType())) {
            derived.insert(layer.outputs[0].id);
        }
    }
    return highest;
}

IntegerRange RangeFor(const Port& port, const NetworkReport& network) {
    const ElementType type(port.info);
    if (!IsIntegerType(type.type)) {
        return RangeOf(type.type);
    }
    const int64_t index = HighestIndex(port.tensor, network);
    if (type.Size() == 1 && index == INT64_MAX) {
        return RangeOf(type.type);
    }
    const bool isMask = (port.name + port.alias).find("mask") != std::string::npos;
    const int64_t highest = std::min<int64_t>(index, isMask ? 1 : 9);
    return {std::min<int64_t>(1, highest), highest};
}

} // namespace

Array RandomInput(const Port& port, const NetworkReport& network, std::mt19937& random) {
    const ElementType type(port.info);
    const IntegerRange range = RangeFor(port, network);
    std::uniform_real_distribution<float> reals(-1, 1);
    std::uniform_int_distribution<int64_t> integers(range.lowest, range.highest);
    Array array(port.info);

    // Drawing is slow, so a large input repeats. The period is a prime, so that rows still differ.
    constexpr size_t kPeriod = 1'048'573;
    for (size_t index = 0; index < std::min(array.Count(), kPeriod); ++index) {
        if (IsFloatType(type.type)) {
            type.StoreReal(array.Data(), index, reals(random));
        } else {
            type.StoreInteger(array.Data(), index, integers(random));
        }
    }
    auto* bytes = static_cast<std::byte*>(array.Data());
    const size_t drawn = kPeriod * type.Size();
    for (size_t done = drawn; done < array.Bytes(); done += drawn) {
        std::copy_n(bytes, std::min(drawn, array.Bytes() - done), bytes + done);
    }
    return array;
}

} // namespace tenon::cli
