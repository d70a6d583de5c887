#pragma once

#include "Types.hpp"

#include <iostream>
#include <memory>
#include <vector>

namespace armnn {

/// Times each workload of one network. It keeps totals, and single times for the last 1000 runs only, so it can stay on
/// for any time.
class TENON_API IProfiler {
public:
    IProfiler(const IProfiler&) = delete;
    IProfiler& operator=(const IProfiler&) = delete;
    virtual ~IProfiler() = default;

    virtual void EnableProfiling(bool enable) = 0;
    virtual bool IsProfilingEnabled() = 0;

    /// Writes a table of the workloads and their times.
    virtual void AnalyzeEventsAndWriteResults(std::ostream& stream) const = 0;

    /// Writes the single times as JSON, in the form that Arm NN has.
    virtual void Print(std::ostream& stream) const = 0;

    /// Writes the table as JSON, with each workload's backend and layers. Arm NN has no such function.
    virtual void PrintSummary(std::ostream& stream) const = 0;

    /// Makes both write the layers' shapes and parameters too, or only those.
    virtual void
    EnableNetworkDetailsToStdOut(ProfilingDetailsMethod method = ProfilingDetailsMethod::DetailsWithEvents) = 0;

protected:
    IProfiler() = default;
};

} // namespace armnn
