#include "Commands.hpp"
#include "Json.hpp"
#include "Loading.hpp"
#include "OutputFiles.hpp"
#include "Profile.hpp"
#include "Timeout.hpp"

#include <tenon/Files.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <fstream>
#include <map>

namespace tenon::cli {
namespace {

using Clock = std::chrono::steady_clock;

double Milliseconds(Clock::duration duration) { return std::chrono::duration<double, std::milli>(duration).count(); }

double Percentile(std::vector<double> values, size_t percent) {
    const auto nth = values.begin() + static_cast<ptrdiff_t>(values.size() * percent / 100);
    std::ranges::nth_element(values, nth);
    return *nth;
}

/// From /proc, since getrusage would count what the parent process had before it started this one.
double PeakMegabytes() {
    std::ifstream status("/proc/self/status");
    double kilobytes = 0;
    for (std::string word; status >> word;) {
        if (word == "VmHWM:") {
            status >> kilobytes;
        }
    }
    return kilobytes / 1024;
}

struct Subject {
    double Time(const Observer* observer = nullptr) {
        const auto start = Clock::now();
        WithinTimeout(request, "a run", [&] { model.Run(inputs, outputs, observer); });
        return Milliseconds(Clock::now() - start);
    }

    /// `runs` of them, or else enough to fill about `milliseconds`.
    std::vector<double> TimeMany(size_t runs, double milliseconds) {
        constexpr size_t kFewest = 5;
        constexpr size_t kMost = 100'000;
        std::vector<double> times;
        double total = 0;
        while (runs > 0 ? times.size() < runs
                        : times.size() < kFewest || (total < milliseconds && times.size() < kMost)) {
            total += times.emplace_back(Time());
        }
        return times;
    }

    const Request& request;
    const Model& model;
    std::vector<Array> inputs;
    std::vector<Array> outputs = {};
};

/// Each step's median time, and that of each part that it marks.
std::vector<StepTime> TimeSteps(Subject& subject, size_t runs) {
    std::map<std::pair<size_t, std::string>, std::vector<double>> times;
    const Observer observer{[&](const Event& event) {
                                times[{event.step, std::string(event.part)}].push_back(Milliseconds(event.duration));
                            },
                            nullptr};
    for (size_t run = 0; run < runs; ++run) {
        subject.Time(&observer);
    }

    const std::vector<double> floors = subject.model.Floors();
    std::vector<StepTime> steps;
    for (const auto& [what, samples] : times) {
        const auto& [step, part] = what;
        if (part.empty()) {
            steps.push_back({.step = step, .milliseconds = Percentile(samples, 50), .floor = floors[step] * 1000});
        } else {
            steps.back().parts.emplace(part, Percentile(samples, 50));
        }
    }
    return steps;
}

/// In the Trace Event format, whose times are microseconds.
void WriteTrace(Subject& subject, size_t runs, const std::string& path) {
    const NetworkReport& report = subject.model.Report();
    const auto origin = Clock::now();
    Json events = Json::array();
    const auto record = [&](const Event& event) {
        const StepReport& step = report.steps[event.step];
        events.push_back({{"name", event.part.empty() ? step.workload : std::string(event.part)},
                          {"cat", step.backend},
                          {"ph", "X"},
                          {"pid", 1},
                          {"tid", 1},
                          {"ts", Milliseconds(event.start - origin) * 1000},
                          {"dur", Milliseconds(event.duration) * 1000},
                          {"args", {{"layer", FirstLayerName(report, step)}}}});
    };
    const Observer observer{record, nullptr};
    for (size_t run = 0; run < runs; ++run) {
        subject.Time(&observer);
    }
    WriteFiles({{path, ToText({{"traceEvents", std::move(events)}})}});
}

} // namespace

int Bench(const Request& request) {
    ModelWithInputs loaded = LoadWithInputs(request, Missing::IsRandom);
    loaded.photo.reset();
    const Model& model = loaded.model;
    const double load = loaded.loadMilliseconds;
    RefuseToReplace(FilesRead(request, model), {request.trace});
    Subject subject{request, model, std::move(loaded.inputs)};
    const double firstRun = subject.Time();

    // The clock speed and the caches settle within a short while.
    constexpr double kWarmUp = 50;
    if (firstRun < kWarmUp) {
        subject.TimeMany(0, kWarmUp / 5);
    }
    const std::vector<double> times = subject.TimeMany(request.runs, 1000);
    const double median = Percentile(times, 50);
    const double p90 = Percentile(times, 90);
    const double peak = PeakMegabytes();

    Json json = {{"model", request.model}, {"runs", times.size()},     {"median_ms", median}, {"p90_ms", p90},
                 {"load_ms", load},        {"first_run_ms", firstRun}, {"peak_rss_mb", peak}};
    std::vector<StepTime> steps;
    if (request.profile) {
        steps = TimeSteps(subject, std::min<size_t>(times.size(), 200));
        json["profile"] = ProfileAsJson(model.Report(), steps);
    }
    if (!request.trace.empty()) {
        WriteTrace(subject, std::min<size_t>(times.size(), 10), request.trace);
    }
    if (request.json) {
        fmt::print("{}", ToText(json));
        return 0;
    }
    fmt::print("median {:.4f} ms, 90th percentile {:.4f} ms, over {} runs\n", median, p90, times.size());
    fmt::print("load {:.2f} ms, first run {:.4f} ms, peak memory {:.1f} MiB\n", load, firstRun, peak);
    if (request.profile) {
        PrintProfile(model.Report(), steps);
    }
    return 0;
}

} // namespace tenon::cli
