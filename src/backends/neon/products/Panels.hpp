#pragma once

#include "neon/Kernels.hpp"

#include <tenon/Array.hpp>
#include <tenon/backend/Filter.hpp>

#include <vector>

namespace tenon::neon {

const ProductKernels& KernelsFor(const Kernels& kernels, const Layer& layer);

/// The vectors before a vector of channels' weights: its biases, and any multipliers.
inline size_t HeaderVectors(const Filter& filter) { return filter.IsQuantized() || filter.IsHybrid() ? 2 : 1; }

/// Writes a channel's bias and, `apart` bytes further on, any multiplier.
void WriteHeader(const ProductLayout& layout, const Filter& filter, size_t channel, int32_t zero, std::byte* lane,
                 size_t apart);

/// Memory for weights, all of which is written soon. Unlike a vector's, it isn't cleared first.
class PackedBytes {
public:
    PackedBytes() = default;
    explicit PackedBytes(size_t size);

    std::byte* Data() const { return bytes_.get(); }
    size_t Size() const { return bytes_.get_deleter().size; }

private:
    struct Delete {
        void operator()(std::byte* memory) const { FreeCounted(memory, size); }
        size_t size;
    };

    std::unique_ptr<std::byte, Delete> bytes_;
};

/// A convolution's weights in the order in which the gemm kernel reads them: GemmTask::panel describes it.
struct Panels {
    struct Panel {
        size_t group;
        size_t firstChannel;
        size_t channels;
        size_t offset; ///< in `bytes`
    };

    struct Choices {
        size_t vectors;   ///< the most in a panel
        int32_t zero = 0; ///< what a quantized input is where the real number is 0
        /// So many neighbouring outputs of a row are the channels of one, whose filter is as wide as theirs together.
        size_t fold = 1;
    };

    Panels(const Kernels& kernels, const ProductLayout& layout, const Convolution& shape, const Filter& filter,
           const Choices& choices);

    Span<const std::byte> BytesOf(const Panel& panel) const {
        return {bytes.Data() + panel.offset,
                (&panel == &list.back() ? bytes.Size() : (&panel)[1].offset) - panel.offset};
    }

    /// Neighbouring taps of a row whose inputs are contiguous, and so are one segment.
    size_t segmentTaps;
    size_t segmentLength; ///< in values
    size_t steps;         ///< in a segment

    /// What each weight is less than it should be, so as to fit in int8. Each pixel's correction makes up for it.
    int32_t shortfall = 0;

    std::vector<Panel> list;
    PackedBytes bytes;
};

} // namespace tenon::neon
