#include "Profile.hpp"

#include "Terminal.hpp"

#include <tenon/backend/Elementwise.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <set>

namespace tenon::cli {
namespace {

std::string OutputShapeOf(const NetworkReport& report, const StepReport& step) {
    return step.layers.empty() ? "" : ToString(DimsOf(report.layers[step.layers.back()].outputs[0].info));
}

/// The operations that a step is mostly about: not the activations, sums and paddings that are fused with them.
std::string KindOfStep(const NetworkReport& report, const StepReport& step) {
    if (step.layers.empty()) {
        return "copy";
    }
    std::set<std::string> operations;
    for (const size_t index : step.layers) {
        const LayerReport& layer = report.layers[index];
        const bool isFusedPadding = layer.type == LayerType::Pad && step.layers.size() > 1;
        if (std::ranges::count(kElementwiseLayers, layer.type) == 0 && !isFusedPadding) {
            operations.insert(layer.operation);
        }
    }
    return operations.empty() ? "elementwise" : fmt::format("{}", fmt::join(operations, " with "));
}

std::string Microseconds(double milliseconds) { return fmt::format("{:.1f}", milliseconds * 1000); }

class ProfilePrinter {
public:
    ProfilePrinter(const NetworkReport& report, const std::vector<StepTime>& times) : report_(report), times_(times) {
        for (const StepTime& time : times) {
            total_ += time.milliseconds;
        }
    }

    /// The steps' times, summed by what `groupOf` calls them, the largest first.
    void PrintTotals(const std::string& title, const std::function<std::string(const StepReport&)>& groupOf) const {
        std::map<std::string, std::pair<double, size_t>> sums;
        for (const StepTime& time : times_) {
            auto& [milliseconds, steps] = sums[groupOf(report_.steps[time.step])];
            milliseconds += time.milliseconds;
            ++steps;
        }
        std::multimap<std::pair<double, size_t>, std::string, std::greater<>> sorted;
        for (const auto& [group, sum] : sums) {
            sorted.emplace(sum, group);
        }
        TextTable table({">us", ">share", ">steps", title});
        for (const auto& [sum, group] : sorted) {
            table.AddRow({Microseconds(sum.first), Share(sum.first), std::to_string(sum.second), Printable(group)});
        }
        fmt::print("\n");
        table.Print();
    }

    void PrintCopiesAndSlowest() const {
        size_t copies = 0;
        double copying = 0;
        for (const StepTime& time : times_) {
            if (report_.steps[time.step].layers.empty()) {
                ++copies;
                copying += time.milliseconds;
            }
        }
        fmt::print("\n");
        PrintWrapped("copies   ", copies == 0 ? "none"
                                              : fmt::format("{} between memories, which take {} us, or {}", copies,
                                                            Microseconds(copying), Share(copying)));
        const StepTime& slowest = *std::ranges::max_element(times_, {}, &StepTime::milliseconds);
        const StepReport& step = report_.steps[slowest.step];
        PrintWrapped("slowest  ",
                     fmt::format("{} in {} {}", Share(slowest.milliseconds), ShortWorkloadName(step.workload),
                                 Printable(FirstLayerName(report_, step))));
    }

    void PrintWorstGaps() const {
        constexpr size_t kShown = 5;
        std::vector<StepTime> worst;
        std::ranges::copy_if(times_, std::back_inserter(worst),
                             [](const StepTime& time) { return time.floor > 0 && time.milliseconds > time.floor; });
        std::ranges::sort(worst, {}, [](const StepTime& time) { return time.floor - time.milliseconds; });
        worst.resize(std::min(worst.size(), kShown));
        if (!worst.empty()) {
            PrintSteps("Furthest above their floor, which is the time of their multiplications at the hardware's peak:",
                       worst);
        }
    }

    void PrintSteps(const char* heading, const std::vector<StepTime>& times) const {
        TextTable table({">us", ">share", ">floor", "backend", "workload", "output", "layer"});
        for (const StepTime& time : times) {
            const StepReport& step = report_.steps[time.step];
            table.AddRow({Microseconds(time.milliseconds), Share(time.milliseconds),
                          time.floor > 0 ? Microseconds(time.floor) : "", Printable(step.backend),
                          ShortWorkloadName(step.workload), OutputShapeOf(report_, step),
                          Printable(FirstLayerName(report_, step))});
            for (const auto& [part, milliseconds] : time.parts) {
                table.AddNote(fmt::format("{} us in {}", Microseconds(milliseconds), Printable(part)));
            }
        }
        fmt::print("\n{}\n", heading);
        table.Print();
    }

private:
    std::string Share(double milliseconds) const {
        return fmt::format("{:.1f}%", total_ > 0 ? 100 * milliseconds / total_ : 0);
    }

    const NetworkReport& report_;
    const std::vector<StepTime>& times_;
    double total_ = 0;
};

} // namespace

std::string FirstLayerName(const NetworkReport& report, const StepReport& step) {
    return step.layers.empty() ? "" : report.layers[step.layers[0]].name;
}

Json ProfileAsJson(const NetworkReport& report, const std::vector<StepTime>& times) {
    Json steps = Json::array();
    for (const StepTime& time : times) {
        const StepReport& step = report.steps[time.step];
        steps.push_back({{"workload", step.workload},
                         {"backend", step.backend},
                         {"layer", FirstLayerName(report, step)},
                         {"median_ms", time.milliseconds},
                         {"floor_ms", time.floor},
                         {"output", OutputShapeOf(report, step)},
                         {"parts", time.parts}});
    }
    return steps;
}

void PrintProfile(const NetworkReport& report, const std::vector<StepTime>& times) {
    if (times.empty()) {
        fmt::print("\nA run has no steps.\n");
        return;
    }
    const ProfilePrinter printer(report, times);
    printer.PrintTotals("kind of layer", [&](const StepReport& step) { return KindOfStep(report, step); });
    printer.PrintTotals("backend", [](const StepReport& step) { return step.backend; });
    printer.PrintCopiesAndSlowest();
    printer.PrintWorstGaps();
    printer.PrintSteps("All steps, in the order of a run. --json has the full names:", times);
}

} // namespace tenon::cli
