#pragma once

#include "Json.hpp"
#include "Labels.hpp"

#include <tenon/Model.hpp>

namespace tenon::cli {

/// Prints one line for each file that is run, as CSV or as JSON Lines.
class ResultLines {
public:
    explicit ResultLines(bool isJson) : isJson_(isJson) {}

    void Add(const std::string& file, const std::vector<Port>& ports, const std::vector<Array>& outputs,
             const std::vector<OutputLabels>& labels);
    void AddFailure(const std::string& file, const std::string& reason);
    void Finish();

private:
    void PrintHeader(const std::vector<Port>& ports, const std::vector<OutputLabels>& labels);

    bool isJson_;
    std::optional<size_t> columns_; // between the file's and the error's, once the header is out
    std::vector<std::pair<std::string, std::string>> earlyFailures_; // which wait for that
};

} // namespace tenon::cli
