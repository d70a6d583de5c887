#pragma once

#include "inputs/Inputs.hpp"

#include <tenon/Model.hpp>

#include <string>
#include <vector>

namespace tenon::cli {

/// What the command line says of a detector's or a segmenter's outputs.
struct AnswerOptions {
    std::string boxes; ///< their format, as in "xyxy"
    bool mask = false;
    double threshold = 0.5;
    std::string drawing; ///< a file or, for a folder of inputs, a folder
};

/// Everything that the command line can say. Each command reads the fields that it has options for.
struct Request {
    std::string model;
    ModelOptions options;
    InputOptions inputs;
    std::string output; ///< a folder, or convert's file
    bool json = false;
    double timeLimit = 0; ///< the seconds for loading, and for each run; 0 for no limit

    // run
    std::string labels;
    bool noLabels = false;
    AnswerOptions answer;

    // bench
    size_t runs = 0;
    bool profile = false;
    std::string trace;

    std::string dot;                               ///< inspect
    std::vector<std::string> against = {"CpuRef"}; ///< compare

    // conform
    std::string backend;
    uint32_t seed = 1;
    size_t cases = 0;
    bool exact = false;
    unsigned int timeout = 60; ///< in seconds
};

/// Says on standard error which signature runs, if the file has several and the request names none.
void TellOfSignatures(const Request& request, const Model& model);

// Each returns the exit status, or throws.
int Run(const Request& request);
int RunFolder(const Request& request);
int Bench(const Request& request);
int Inspect(const Request& request);
int Compare(const Request& request);
int Backends(const Request& request);
int Conform(const Request& request);

} // namespace tenon::cli
