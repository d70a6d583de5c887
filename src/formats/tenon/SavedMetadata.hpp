#pragma once

#include "TenonSchema_generated.h"

#include <tenon/Metadata.hpp>

// A model's metadata in a .tenon file.
namespace tenon {

struct SavedMetadata {
    flatbuffers::Offset<flatbuffers::Vector<flatbuffers::Offset<saved::Entry>>> entries;
    flatbuffers::Offset<flatbuffers::Vector<flatbuffers::Offset<saved::PortMetadata>>> inputs;
    flatbuffers::Offset<flatbuffers::Vector<flatbuffers::Offset<saved::PortMetadata>>> outputs;
};

SavedMetadata SaveMetadata(flatbuffers::FlatBufferBuilder& builder, const ModelMetadata& metadata);

/// For a model with so many public inputs and outputs. Throws InvalidArgumentException if it is damaged.
ModelMetadata LoadMetadata(const saved::Model& model, size_t inputs, size_t outputs);

std::vector<std::string> TextsOf(const flatbuffers::Vector<flatbuffers::Offset<flatbuffers::String>>& texts);

} // namespace tenon
