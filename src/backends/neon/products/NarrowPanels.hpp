#pragma once

#include "neon/NarrowKernels.hpp"
#include "neon/products/ProductConstants.hpp"

#include <memory>
#include <vector>

namespace tenon::neon {

/// The weights of a dense layer, packed as NarrowLayout says. They take about as much memory as in their file, and
/// serve any number of rows.
class NarrowPanels {
public:
    /// From the store, for an IntegerDense, a BlockDense, or a FullyConnected layer whose weights 16 bits can hold.
    static std::shared_ptr<const NarrowPanels> Of(const Kernels& kernels, const WeightStore& store, const Layer& layer);

    size_t Count() const { return DivideUp(channels, width); }
    size_t Bytes() const { return bytes_.Size(); }
    const std::byte* Panel(size_t index) const { return bytes_.Data() + index * layout.blocks * blockBytes_; }

    NarrowLayout layout;
    size_t channels = 0;
    size_t width = 0; ///< of a panel, in channels

    // For an IntegerDense.
    int32_t shift = 0;           ///< what has been added to each weight
    std::vector<int32_t> totals; ///< of each channel's weights after that, modulo 2^32

private:
    NarrowPanels(const Kernels& kernels, const Layer& layer);

    void PackIntegers(const Layer& layer, bool asSigned);
    void PackBlocks(const Layer& layer, bool asSigned);
    void PackReals(const Layer& layer);

    /// Completes the layout, and makes room for it. `scaleBits` is 0 if blocks have no scales.
    void Allocate(size_t scaleBits);

    /// Writes the elements of one of the layer's inputs again.
    void Unpack(size_t slot, void* elements) const;

    // Each calls `visit` with the index in the layer's tensor, and the address here, of each element of one input.
    template <typename Visit>
    void ForEachWeight(Visit visit) const;
    template <typename Visit>
    void ForEachWord(Visit visit) const;
    template <typename Visit>
    void ForEachOfBlocks(size_t offset, size_t elementBytes, Visit visit) const;

    LayerType type_;
    DataType weightType_;
    size_t channelStride_ = 1; // of the layer's weights, in elements
    size_t depthStride_ = 1;
    uint32_t flip_ = 0; // of the bits of a word of bytes
    size_t blockBytes_ = 0;
    PackedBytes bytes_;
};

/// Whether all of a Float32 constant's elements are bfloat16 numbers, as those of a model that was trained in that type
/// are. The store remembers the answer for as long as it is held.
std::shared_ptr<const bool> HoldsBrainFloats(const WeightStore& store, const Operand& constant);

} // namespace tenon::neon
