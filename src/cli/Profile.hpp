#pragma once

#include "Json.hpp"

#include <tenon/Report.hpp>

#include <map>

// How `bench --profile` shows where a run's time goes.
namespace tenon::cli {

struct StepTime {
    size_t step = 0; ///< index into NetworkReport::steps
    double milliseconds = 0;
    double floor = 0; ///< the milliseconds at the hardware's peak; 0 if the backend doesn't say
    std::map<std::string, double> parts = {};
};

/// Empty for a copy.
std::string FirstLayerName(const NetworkReport& report, const StepReport& step);

Json ProfileAsJson(const NetworkReport& report, const std::vector<StepTime>& times);

/// A summary, and then a row for each step.
void PrintProfile(const NetworkReport& report, const std::vector<StepTime>& times);

} // namespace tenon::cli
