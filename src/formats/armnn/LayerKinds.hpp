#pragma once

#include "formats/armnn/Table.hpp"

namespace tenon::armnnfile {

/// A member of the file's union of layers.
struct LayerKind {
    LayerType type;
    /// Our names of its descriptor's fields, in the file's order, each with any default that isn't 0: "A B=1". One with
    /// "!" has that value, and is not in the file.
    const char* fields = "";
};

/// Throws InvalidArgumentException for a number that is unknown.
const LayerKind& KindOf(size_t member);

/// Throws InvalidArgumentException for a layer that Tenon doesn't have, and for a value that a field can't hold.
std::shared_ptr<const armnn::BaseDescriptor> ReadDescriptor(const LayerKind& kind, const Table& stored,
                                                            size_t outputElements);

} // namespace tenon::armnnfile
