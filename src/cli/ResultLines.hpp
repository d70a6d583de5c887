#pragma once

#include "Json.hpp"

#include <tenon/Model.hpp>

namespace tenon::cli {

/// Prints one line for each file that is run, as CSV or as JSON Lines.
class ResultLines {
public:
    ResultLines(bool isJson, std::vector<std::string> labels) : isJson_(isJson), labels_(std::move(labels)) {}

    void Add(const std::string& file, const std::vector<Port>& ports, const std::vector<Array>& outputs);
    void AddFailure(const std::string& file, const std::string& reason);
    void Finish();

private:
    /// An output's real numbers or, if the labels are for it, its top classes.
    Json Describe(const Array& output) const;
    bool IsLabelled(const TensorInfo& info) const;
    void PrintHeader(const std::vector<Port>& ports);

    bool isJson_;
    std::vector<std::string> labels_;
    std::optional<size_t> columns_; // between the file's and the error's, once the header is out
    std::vector<std::pair<std::string, std::string>> earlyFailures_; // which wait for that
};

} // namespace tenon::cli
