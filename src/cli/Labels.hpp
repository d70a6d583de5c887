#pragma once

#include "Commands.hpp"

#include <optional>
#include <span>
#include <string>
#include <vector>

namespace tenon::cli {

/// The names for one output. A list is empty if there are none of that kind.
struct OutputLabels {
    /// The name that a value stands for, or else the number.
    std::string NameOfValue(float value) const;

    std::vector<std::string> classes; ///< for the places along its axis of classes
    std::vector<std::string> values;  ///< for its values, from 0 up
    bool arePacked = false;           ///< in the model, and not asked for
};

/// The labels of --labels, or else those that are packed in the model.
class Labels {
public:
    Labels(const Request& request, const ModelMetadata& metadata);

    /// Throws if --labels suits none of the outputs. The result is kept while their shapes stay the same.
    const std::vector<OutputLabels>& For(const std::vector<Port>& outputs);

private:
    std::vector<OutputLabels> Match(const std::vector<Port>& outputs) const;
    OutputLabels Packed(size_t index, const Port& output) const;

    std::string path_; // of the label file, or of the model
    std::optional<std::string> text_;
    std::vector<PortMetadata> packed_;
    std::vector<Port> matchedOutputs_;
    std::vector<OutputLabels> matched_;
};

/// The places of the five highest scores, the highest first.
std::vector<size_t> TopClasses(std::span<const float> scores);

} // namespace tenon::cli
