#pragma once

#include "RunResult.hpp"

namespace tenon::cli {

/// Prints one line for each file that is run, as CSV or as JSON Lines.
class ResultLines {
public:
    /// Without `showsOutputs`, a line has only the boxes or the mask's classes.
    ResultLines(bool isJson, bool showsOutputs) : isJson_(isJson), showsOutputs_(showsOutputs) {}

    void Add(const std::string& file, const RunResult& result);
    void AddFailure(const std::string& file, const std::string& reason);
    void Finish();

private:
    void AddJson(const std::string& file, const RunResult& result) const;
    void PrintHeader(const RunResult& result);

    bool isJson_;
    bool showsOutputs_;
    bool hasAnswerColumn_ = false;
    std::optional<size_t> columns_; // between the file's and the error's, once the header is out
    std::vector<std::pair<std::string, std::string>> earlyFailures_; // which wait for that
};

} // namespace tenon::cli
