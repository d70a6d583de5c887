#pragma once

#include "Elementwise.hpp"
#include "Layer.hpp"

#include <optional>

namespace tenon {

/// A Gather, a GatherNd or a ScatterNd. Input 0 is [batches][outer][the indexed axes][inner], input 1 is
/// [batches][count][one index for each of those axes], and what is picked or put is [batches][outer][count][inner].
struct TENON_API Indexing {
    explicit Indexing(const Layer& layer);

    /// Which run of `inner` elements, among those of the indexed axes, an entry of input 1 names. Throws if it names
    /// none.
    size_t Resolve(const void* indices, size_t entry) const;

    /// Resolves every entry.
    void ResolveAll(const void* indices, uint32_t* runs) const;

    /// Whether Resolve takes every entry.
    bool AreInRange(const void* indices) const;

    size_t batches = 1;
    size_t outer = 1;
    Dims limits; ///< the sizes of the indexed axes
    size_t count = 1;
    size_t inner = 1;
    bool hasLongIndices = false;
    bool negativeFromEnd = false;
};

/// The layer with which a ScatterNd joins an update to what is there, on tensors of one run each; nothing if it
/// replaces.
TENON_API std::optional<Layer> ScatterOperation(const Layer& scatter);

} // namespace tenon
