#pragma once

#include "inputs/Inputs.hpp"

#include <tenon/Model.hpp>

#include <string>
#include <vector>

namespace tenon::cli {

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

/// The sizes that --shape, or else the input files, give to free dimensions.
InputShapes ShapesOf(const Request& request);
InputShapes ShapesOf(const Request& request, const std::vector<Port>& inputs);

/// The request's model, planned for those.
Model LoadModel(const Request& request, ModelOptions options);

// Each returns the exit status, or throws.
int Run(const Request& request);
int RunFolder(const Request& request);
int Bench(const Request& request);
int Inspect(const Request& request);
int Compare(const Request& request);
int Backends(const Request& request);
int Conform(const Request& request);

} // namespace tenon::cli
