#pragma once

#include "cl/codegen/KernelWriter.hpp"
#include "cl/tuning/Tiling.hpp"

#include <tenon/backend/Convolution.hpp>

namespace tenon::opencl {

/// The layouts in which kernels read the constants of a convolution or a dense layer. None depends on the size of the
/// layer's input, and nothing is packed until the weight store asks for it.
class ProductWeights {
public:
    ProductWeights(WeightStore store, Layer layer) : store_(std::move(store)), layer_(std::move(layer)) {}

    /// The input is of floats, and the weights are bytes that each channel's multiplier makes real.
    bool IsHybrid() const { return layer_.Input(1).IsQuantized() && !layer_.Input().IsQuantized(); }

    /// What is taken from each 8-bit weight, after its offset, for all to fit in a signed byte. Kernels add it back.
    std::shared_ptr<const int32_t> Shift() const;

    /// As [group][tap][word][channel], with channels padded to a multiple of 4. A word is one weight of this type, or
    /// four shifted bytes for Signed32.
    Packing ForDirectProduct(DataType word) const;

    /// As [group][channel][tap][input], with each channel padded to 64 bytes. Int8 stands for shifted bytes.
    Packing ForStagedProduct(Factors factors) const;

    /// As [group][turn][channel][piece], in the order that kernels/WarpgroupProduct.cl wants within a turn.
    Packing ForWarpgroupProduct(Factors factors) const;

    /// As [tap][channel].
    Packing ForDepthwise(DataType type) const;

    /// Each group's channels are padded to `columnMultiple`. `zero` is what the kernel has for an input of 0.
    Packing Bias(DataType type, size_t columnMultiple, int32_t zero) const;
    Packing Multipliers(size_t columnMultiple) const;

private:
    /// `sources` is how many of the layer's constants it depends on.
    template <typename Pack>
    Packing Describe(const std::string& layout, size_t sources, Pack pack) const;

    WeightStore store_;
    Layer layer_;
};

/// Each packing is so many rows, and the result has them joined row by row.
Packing SideBySide(std::vector<Packing> packings, size_t rows);

} // namespace tenon::opencl
