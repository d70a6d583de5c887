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
    /// A call of Optimize, LoadNetwork or EnqueueWorkload.
    enum class Phase { Optimize, Load, Run };

    explicit Profiler(NetworkReport report);

    void EnableProfiling(bool enable) override { isEnabled_ = enable; }
    bool IsProfilingEnabled() override { return isEnabled_; }
    void AnalyzeEventsAndWriteResults(std::ostream& stream) const override;
    void Print(std::ostream& stream) const override;
    void PrintSummary(std::ostream& stream) const override;
    void EnableNetworkDetailsToStdOut(armnn::ProfilingDetailsMethod method) override { details_ = method; }

    /// What a run must report to; null while profiling is off.
    const Observer* Listener() const { return isEnabled_ ? &observer_ : nullptr; }

    /// Notes that such a call ends now.
    void Record(Phase phase, std::chrono::steady_clock::time_point start);

    struct Sample {
        double startUs = 0;
        double durationUs = 0;
    };

    struct Times {
        size_t count = 0;
        double totalUs = 0;
        double minUs = 0;
        double maxUs = 0;

        std::vector<Sample> latest; ///< a ring, so that later runs allocate nothing; the oldest is at count % size

        void Add(std::chrono::steady_clock::time_point start, std::chrono::duration<double, std::micro> duration);
        double MeanUs() const { return count == 0 ? 0 : totalUs / static_cast<double>(count); }
    };

private:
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
    std::map<Phase, Times> phases_;
};

} // namespace tenon
