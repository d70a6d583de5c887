#pragma once

#include <armnn/IProfiler.hpp>
#include <tenon/Report.hpp>

#include <atomic>
#include <chrono>
#include <map>
#include <mutex>
#include <string>
#include <vector>

namespace tenon {

class Profiler final : public armnn::IProfiler {
public:
    explicit Profiler(NetworkReport report);

    void EnableProfiling(bool enable) override { isEnabled_ = enable; }
    bool IsProfilingEnabled() override { return isEnabled_; }
    void AnalyzeEventsAndWriteResults(std::ostream& stream) const override;
    void Print(std::ostream& stream) const override;
    void EnableNetworkDetailsToStdOut(armnn::ProfilingDetailsMethod method) override { details_ = method; }

    /// What a run must report to; null while profiling is off.
    const Observer* Listener() const { return isEnabled_ ? &observer_ : nullptr; }

private:
    struct Times {
        size_t count = 0;
        double totalUs = 0;
        double minUs = 0;
        double maxUs = 0;

        void Add(std::chrono::duration<double, std::micro> duration);
        double MeanUs() const { return count == 0 ? 0 : totalUs / static_cast<double>(count); }
    };

    struct StepTimes {
        Times whole;
        std::map<std::string, Times, std::less<>> parts;
    };

    void Record(const Event& event);

    NetworkReport report_; // a copy, so that a profiler that is kept doesn't keep the weights
    Observer observer_;
    std::atomic<bool> isEnabled_ = false;
    std::atomic<armnn::ProfilingDetailsMethod> details_ = armnn::ProfilingDetailsMethod::Undefined;
    mutable std::mutex mutex_;
    std::vector<StepTimes> steps_;
};

} // namespace tenon
