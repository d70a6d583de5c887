#include "formats/tflite/Sparsity.hpp"

#include "ops/Builder.hpp"

#include "ops/Inference.hpp"
#include "system/LimitChecks.hpp"

#include <algorithm>
#include <numeric>

namespace tenon::tflite {
namespace {

constexpr const char* kDamaged = "a sparse tensor's indices don't fit its shape or its values";

Dims IndicesOf(Indices kind, const void* table) {
    const auto widened = [](const auto* indices) {
        const auto values = Elements(indices->values());
        return Dims(values.begin(), values.end());
    };
    switch (table == nullptr ? Indices::NONE : kind) {
    case Indices::IntIndices:
        return widened(static_cast<const IntIndices*>(table));
    case Indices::ShortIndices:
        return widened(static_cast<const ShortIndices*>(table));
    case Indices::ByteIndices:
        return widened(static_cast<const ByteIndices*>(table));
    default:
        return {};
    }
}

/// From where each entry of the levels so far starts in the dense tensor, the same with one level more.
Dims Descend(const Dims& starts, const Level& level, size_t size, size_t stride) {
    const Dims segments = IndicesOf(level.segments_type(), level.segments());
    const Dims indices = IndicesOf(level.indices_type(), level.indices());
    Require(!level.is_sparse() || segments.size() > starts.size(), kDamaged);
    CheckIndexCount(level.is_sparse() ? indices.size() : ElementCount({starts.size(), size}));
    Dims next;
    for (size_t entry = 0; entry < starts.size(); ++entry) {
        const size_t first = level.is_sparse() ? segments[entry] : 0;
        const size_t end = level.is_sparse() ? segments[entry + 1] : size;
        Require(!level.is_sparse() || (first <= end && end <= indices.size() && end - first <= size), kDamaged);
        for (size_t place = first; place < end; ++place) {
            const size_t index = level.is_sparse() ? indices[place] : place;
            Require(index < size, kDamaged);
            next.push_back(starts[entry] + index * stride);
        }
    }
    return next;
}

} // namespace

std::shared_ptr<const void> Densify(const Sparsity& sparsity, const TensorInfo& info, std::span<const uint8_t> stored) {
    CheckTensorLimits(DimsOf(info), info.GetDataType(), "a sparse tensor");
    const std::vector<int> order = Elements(sparsity.traversal_order());
    const std::vector<int> blocked = Elements(sparsity.block_map());
    Dims sizes = DimsOf(info);
    Dims strides = StridesOf(sizes);
    Dims axes(sizes.size() + blocked.size());
    std::iota(axes.begin(), axes.end(), 0);
    Require(sparsity.levels() != nullptr && sparsity.levels()->size() == axes.size() &&
                std::ranges::is_permutation(Dims(order.begin(), order.end()), axes),
            kDamaged);

    // Each blocked axis is split in two, and the one within a block goes last.
    for (const size_t axis : Dims(blocked.begin(), blocked.end())) {
        const auto level =
            static_cast<flatbuffers::uoffset_t>(std::ranges::find(order, std::ssize(sizes)) - order.begin());
        const auto block = static_cast<size_t>(sparsity.levels()->Get(level)->dense_size());
        Require(axis < sizes.size() && block > 0 && sizes[axis] % block == 0, kDamaged);
        sizes.push_back(block);
        strides.push_back(strides[axis]);
        sizes[axis] /= block;
        strides[axis] *= block;
    }

    Dims places(info.GetNumElements() == 0 ? 0 : 1);
    for (flatbuffers::uoffset_t level = 0; level < order.size(); ++level) {
        const auto axis = static_cast<size_t>(order[level]);
        places = Descend(places, *sparsity.levels()->Get(level), sizes[axis], strides[axis]);
    }
    const size_t bytes = GetDataTypeSize(info.GetDataType());
    Require(places.size() * bytes <= stored.size(), kDamaged);
    const auto dense = std::make_shared<AlignedVector<uint8_t>>(std::max(info.GetNumBytes(), 1U));
    for (size_t index = 0; index < places.size(); ++index) {
        std::memcpy(&(*dense)[places[index] * bytes], &stored[index * bytes], bytes);
    }
    return {dense, dense->data()};
}

} // namespace tenon::tflite
