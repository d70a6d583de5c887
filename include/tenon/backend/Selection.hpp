#pragma once

#include "Layer.hpp"

#include <tenon/Elements.hpp>

#include <tuple>

// Layers that pick elements by their values. They take no quantized types.
//
// No output's size depends on data. Where the number of results does, the outputs have room for the most that there can
// be, the rest of each is 0, and the last output is a Signed32 scalar that counts the results.
//
// NonZero has no descriptor. Its output 0 is the places, in the flattened input, of the elements that are not 0.
namespace tenon {

/// The best `count` elements of each line along the last axis, from the best down. The outputs are their values, and
/// their places in the line as Signed32. Equal elements keep their order, and NaN is larger than any number.
struct TENON_API TopKDescriptor : armnn::DescriptorWithFields<TopKDescriptor> {
    unsigned int count = 0;
    bool wantsLargest = true;

    template <typename Self, typename Visit>
    static void Fields(Self& self, Visit field) {
        field("Count", self.count);
        field("WantsLargest", self.wantsLargest);
    }
};

/// The distinct rows of a matrix. The outputs are Signed32: where each distinct row first occurs, how often it occurs,
/// which of them each row of the input is, and the count.
struct TENON_API UniqueDescriptor : armnn::DescriptorWithFields<UniqueDescriptor> {
    bool isSorted = true; ///< or else they are in the order of their first occurrence

    template <typename Self, typename Visit>
    static void Fields(Self& self, Visit field) {
        field("IsSorted", self.isSorted);
    }
};

/// An integer that compares with those of other elements as the elements do. All NaNs are equal, and the largest.
TENON_API uint64_t OrderKey(const ElementType& type, const void* data, size_t index);

/// An element of a TopK's line. The better of two is the lesser.
struct RankedElement {
    RankedElement(uint64_t orderKey, bool wantsLargest, size_t itsPlace)
        : key(wantsLargest ? ~orderKey : orderKey), place(itsPlace) {}

    bool operator<(const RankedElement& other) const { return std::tie(key, place) < std::tie(other.key, other.place); }

    uint64_t key;
    size_t place;
};

/// A TopK layer, for backends on the host.
struct TENON_API TopK {
    explicit TopK(const Layer& layer);

    /// Writes one line of both outputs, from its `count` best elements in order.
    void Write(const RankedElement* best, size_t line, const void* input, void* values, int32_t* places) const;

    ElementType type;
    size_t lines;
    size_t length;
    size_t count;
    bool wantsLargest;
};

} // namespace tenon
