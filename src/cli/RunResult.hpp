#pragma once

#include "Labels.hpp"
#include "answers/Answer.hpp"

namespace tenon::cli {

/// All that there is to show of one run.
struct RunResult {
    std::vector<Port> ports; ///< of the outputs
    std::vector<Array> outputs;
    std::vector<OutputLabels> labels = {}; ///< for each output
    Answer answer = {};
};

/// Runs the model, finds what its outputs mean, and writes the files of -o and --draw.
RunResult RunAndSave(const Request& request, const Model& model, const std::vector<Array>& inputs,
                     const std::optional<Photo>& photo, Labels& labels);

/// The files that RunAndSave would replace or remove.
std::vector<std::string> FilesWritten(const Request& request);

} // namespace tenon::cli
