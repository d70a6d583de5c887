#pragma once

#include "Commands.hpp"

#include <optional>
#include <span>
#include <stdexcept>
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

/// The file of --labels doesn't suit the model.
class WrongLabels : public std::runtime_error {
public:
    using runtime_error::runtime_error;
};

/// The labels of --labels, or else those that are packed in the model.
class Labels {
public:
    Labels(const Request& request, const ModelMetadata& metadata);

    /// Throws WrongLabels if --labels suits none of the outputs, unless `isFileTaken` says that it has named boxes or a
    /// mask. The result is kept while their shapes stay the same.
    const std::vector<OutputLabels>& For(const std::vector<Array>& outputs, bool isFileTaken);

    /// Names for the classes that a detector or a segmenter gives as numbers: those of --labels, or else `packed`.
    /// `mayHaveBackground` allows the file one more line at its start, for a class that the model leaves out.
    OutputLabels OfValues(const std::vector<std::string>& packed, std::optional<size_t> classCount,
                          bool mayHaveBackground) const;

private:
    std::vector<OutputLabels> Match(const std::vector<TensorInfo>& outputs, bool usesFile) const;
    OutputLabels Packed(size_t index, const TensorInfo& output) const;
    std::vector<std::string> FromFile(size_t classes) const;
    [[noreturn]] void RefuseFile(const std::vector<size_t>& classCounts) const;

    std::string path_; // of the label file, or of the model
    std::optional<std::string> text_;
    std::vector<PortMetadata> packed_;
    bool showsPacked_;
    std::vector<TensorInfo> matchedOutputs_;
    std::vector<OutputLabels> matched_;
};

/// The places of the five highest scores, the highest first.
std::vector<size_t> TopClasses(std::span<const float> scores);

} // namespace tenon::cli
