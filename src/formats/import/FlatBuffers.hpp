#pragma once

#include "formats/import/ModelBytes.hpp"

#include <flatbuffers/flatbuffers.h>

#include <algorithm>
#include <cstring>
#include <vector>

// What the readers of FlatBuffers formats share.
namespace tenon {

/// Runs a schema's verifier over the start of a file. A FlatBuffer ends within 2 GiB, though its file may not.
inline bool VerifyFlatBuffer(const ModelBytes& bytes, size_t size, bool (*verify)(flatbuffers::Verifier&)) {
    constexpr flatbuffers::uoffset_t kDepth = 16;
    size = std::min<size_t>(size, FLATBUFFERS_MAX_BUFFER_SIZE - 1);
    const auto mostTables =
        static_cast<flatbuffers::uoffset_t>(size); // more would mean that they are visited many times
    flatbuffers::Verifier verifier(bytes.Data(), size, kDepth, mostTables);
    return verify(verifier);
}

/// A vector's elements. A missing vector has none, and the verifier lets 64-bit elements be misaligned.
template <typename T>
std::vector<T> Elements(const flatbuffers::Vector<T>* vector) {
    std::vector<T> elements(vector == nullptr ? 0 : vector->size());
    if (!elements.empty()) {
        std::memcpy(elements.data(), vector->Data(), elements.size() * sizeof(T));
    }
    return elements;
}

} // namespace tenon
