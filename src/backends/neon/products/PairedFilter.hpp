#pragma once

#include "neon/ConvolutionKernels.hpp"
#include "neon/products/Pairing.hpp"

#include <tenon/backend/Convolution.hpp>

namespace tenon::neon {

/// A float convolution's filter as the products of a Pairing along each axis, and the layout of their weights:
/// [group][product][panel][term][input][channel]. It holds no weights, and depends on no size of the image.
class PairedFilter {
public:
    /// A term of each axis. It multiplies `length` inputs by as many weights.
    struct Term {
        const Pairing::Term* row;
        const Pairing::Term* column;
    };

    /// Some of a group's output channels.
    struct Panel {
        size_t first;
        size_t channels;
        size_t width; ///< in whole vectors
    };

    PairedFilter(const Kernels& kernels, const Convolution& shape, bool pairsRows, bool pairsColumns);
    PairedFilter(const PairedFilter&) = delete;
    PairedFilter& operator=(const PairedFilter&) = delete;
    ~PairedFilter() = default;

    size_t Products() const { return firstTerms_.size() - 1; }
    Span<const Term> TermsOf(size_t product) const {
        return {&terms_[firstTerms_[product]], firstTerms_[product + 1] - firstTerms_[product]};
    }
    size_t Terms() const { return terms_.size(); }

    size_t Bytes() const { return shape_.groups * Terms() * length * width * sizeof(float); }
    size_t OffsetOf(size_t group, size_t product, const Panel& panel) const;

    /// Transforms one panel of a group from the layer's weights. It needs PackingBytes at `scratch`.
    void Pack(const void* stored, size_t group, const Panel& panel, std::byte* scratch, std::byte* packed) const;
    size_t PackingBytes() const { return Depth() * panels[0].width * sizeof(float); }

    /// One of the layer's weights again, by Convolution::WeightIndex. The middle one of a run of three taps has the
    /// rounding that the transform has given it.
    float WeightAt(const std::byte* packed, size_t index) const;

    /// The taps of a row that are one term's, since their inputs are contiguous: all or one.
    const size_t joinedTaps;
    const size_t length; ///< of a term
    const size_t width;  ///< of all a group's panels
    const Pairing y;
    const Pairing x;
    const std::vector<Panel> panels;

private:
    size_t Depth() const { return shape_.y.taps * shape_.x.taps * shape_.GroupInputs(); }

    const Kernels& kernels_;
    Convolution shape_; // only what it says of the filter holds
    std::vector<Term> terms_;
    std::vector<size_t> firstTerms_; // of each product, and the end
};

} // namespace tenon::neon
