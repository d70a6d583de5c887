#include "Commands.hpp"
#include "Json.hpp"
#include "OutputFiles.hpp"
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

std::string LayerName(const NetworkReport& report, const StepReport& step) {
    return step.layers.empty() ? "" : report.layers[step.layers[0]].name;
}

/// Each step's median time, and that of each part that it marks.
Json Profile(Subject& subject, size_t runs) {
    std::map<std::pair<size_t, std::string>, std::vector<double>> times;
    const Observer observer{[&](const Event& event) {
                                times[{event.step, std::string(event.part)}].push_back(Milliseconds(event.duration));
                            },
                            nullptr};
    for (size_t run = 0; run < runs; ++run) {
        subject.Time(&observer);
    }

    const NetworkReport& report = subject.model.Report();
    const std::vector<double> floors = subject.model.Floors();
    Json steps = Json::array();
    for (const auto& [what, samples] : times) {
        const StepReport& step = report.steps[what.first];
        if (what.second.empty()) {
            steps.push_back(
                {{"workload", step.workload},
                 {"backend", step.backend},
                 {"layer", LayerName(report, step)},
                 {"median_ms", Percentile(samples, 50)},
                 {"floor_ms", floors[what.first] * 1000},
                 {"output",
                  step.layers.empty() ? "" : ToString(DimsOf(report.layers[step.layers.back()].outputs[0].info))},
                 {"parts", Json::object()}});
        } else {
            steps.back()["parts"][what.second] = Percentile(samples, 50);
        }
    }
    return steps;
}

void PrintProfile(const Json& steps) {
    double total = 0;
    for (const Json& step : steps) {
        total += step["median_ms"].get<double>();
    }
    fmt::print("\n{:>10} {:>6} {:>10}  {}\n", "us", "share", "floor, us", "backend, workload, output and layer");
    for (const Json& step : steps) {
        const auto text = [&](const char* key) { return Printable(step[key].get<std::string>()); };
        const auto time = step["median_ms"].get<double>();
        const auto floor = step["floor_ms"].get<double>();
        fmt::print("{:10.2f} {:5.1f}% {:>10}  {} {} {} {}\n", time * 1000, 100 * time / total,
                   floor > 0 ? fmt::format("{:.2f}", floor * 1000) : "", text("backend"), text("workload"),
                   text("output"), text("layer"));
        for (const auto& part : step["parts"].items()) {
            fmt::print("{:10.2f} {:17}    {}\n", part.value().get<double>() * 1000, "", Printable(part.key()));
        }
    }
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
                          {"args", {{"layer", LayerName(report, step)}}}});
    };
    const Observer observer{record, nullptr};
    for (size_t run = 0; run < runs; ++run) {
        subject.Time(&observer);
    }
    WriteFiles({{path, ToText({{"traceEvents", std::move(events)}})}});
}

} // namespace

int Bench(const Request& request) {
    const auto start = Clock::now();
    const Model model = LoadModel(request, request.options);
    const double load = Milliseconds(Clock::now() - start);
    RefuseToReplace(FilesRead(request, model), {request.trace});
    Subject subject{request, model, ReadInputs(model, request.inputs, Missing::IsRandom)};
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
    if (request.profile) {
        json["profile"] = Profile(subject, std::min<size_t>(times.size(), 200));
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
        PrintProfile(json["profile"]);
    }
    return 0;
}

} // namespace tenon::cli
