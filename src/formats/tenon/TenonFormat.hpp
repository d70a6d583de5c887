#pragma once

#include "formats/import/ModelBytes.hpp"
#include "formats/import/ModelSource.hpp"

#include <string>

// The .tenon format, which TenonSchema.fbs defines.
namespace tenon {

/// Files of this version and of every earlier one are read.
constexpr unsigned int kTenonFormatVersion = 2;

/// The data section, and each constant in it, starts at a multiple of this.
constexpr size_t kTenonDataAlignment = 64;

constexpr size_t AlignData(size_t offset) {
    return (offset + kTenonDataAlignment - 1) / kTenonDataAlignment * kTenonDataAlignment;
}

bool IsTenonFile(const ModelBytes& bytes);

/// Its graphs are still to be resolved. Throws ParseException, or InvalidArgumentException for an unknown signature.
ModelSource OpenTenon(const ModelBytes& bytes, const std::string& signature = {});

/// The model in a file from WriteTenonAround, which is in another format. Nothing for any other file.
std::optional<ModelBytes> OriginalInTenon(const ModelBytes& bytes);

/// The bytes of a file for a resolved graph. If that has free sizes, `source` must have its inputs, with the sizes that
/// are their defaults. The file also gets the source's metadata.
std::string WriteTenon(const Graph& graph, const ModelSource& source = {});

struct SavedSignature {
    Graph graph;
    ModelSource source;
};

/// The same for several, of which the first is the default. They share their constants.
std::string WriteTenon(const std::vector<SavedSignature>& signatures);

/// For a model that has no one graph for all its inputs.
std::string WriteTenonAround(std::string original);

} // namespace tenon
