#pragma once

#include "Metadata.hpp"

#include <armnn/Export.hpp>

#include <optional>
#include <string>
#include <vector>

namespace tenon {

/// An input or an output as its file declares it. It is all text, since it may be of a kind that Tenon lacks.
struct PortOutline {
    std::string name;
    std::string alias = {}; ///< its name in the signature
    std::string type = {};  ///< Tenon's name for it if it has one, and else the format's

    /// For each dimension a number, a name or "?". Nothing if the file doesn't say.
    std::optional<std::vector<std::string>> sizes = {};
};

/// What a model's file says of the model, without its layers.
struct ModelOutline {
    std::vector<PortOutline> inputs;
    std::vector<PortOutline> outputs;
    ModelMetadata metadata;
};

/// Works for a model that can't run too, as one with operators that Tenon lacks. `signature` is as in ModelOptions.
/// Throws armnn::Exception if the file itself can't be read.
TENON_API ModelOutline ReadOutline(const std::string& path, const std::string& signature = {});

} // namespace tenon
