#include "Commands.hpp"
#include "Supervisor.hpp"

#include <tenon/backend/Conform.hpp>

#include <fmt/core.h>
#include <unistd.h>

#include <cstdio>

namespace tenon::cli {
namespace {

void ShowProgress(const ConformGroup& group, bool isDone) {
    // The group that is running stays on a terminal's last line.
    if (isatty(STDOUT_FILENO) != 0) {
        fmt::print("\r\x1b[K{}", isDone ? "" : group.name);
    }
    if (isDone && !group.failure.empty()) {
        fmt::print("FAIL  {}\n      {}\n      saved in {}\n", group.name, Printable(group.failure), group.savedIn);
    } else if (isDone) {
        fmt::print("{}  {}: {} passed{}\n", group.passed > 0 ? "ok  " : "none", group.name, group.passed,
                   group.refused > 0 ? fmt::format(", {} refused", group.refused) : "");
    }
    static_cast<void>(std::fflush(stdout));
}

/// The group's name, and if there is a case its description, its folder, and each file's name and bytes.
Activity ActivityOf(const std::string& group, const ConformCase* running) {
    Activity activity = {group};
    if (running != nullptr) {
        activity.insert(activity.end(), {running->description, running->folder});
        for (const auto& [name, bytes] : running->files) {
            activity.insert(activity.end(), {name, bytes});
        }
    }
    return activity;
}

void ShowFault(const std::string& fault, const Activity& activity) {
    if (activity.size() <= 1) {
        const std::string place = activity.empty() ? "Starting the backend" : activity[0];
        fmt::print("{}FAIL  {}\n      it {} while no case was running\n", isatty(STDOUT_FILENO) != 0 ? "\r\x1b[K" : "",
                   place, fault);
        return;
    }
    ConformCase culprit{.description = activity[1], .folder = activity[2], .files = {}};
    for (size_t index = 3; index < activity.size(); index += 2) {
        culprit.files.emplace(activity[index], activity[index + 1]);
    }
    culprit.Save();
    ShowProgress({.name = activity[0],
                  .failure = fmt::format("{}: it {}", culprit.description, fault),
                  .savedIn = culprit.folder},
                 true);
}

int RunKit(const Request& request, const ReportActivity& report) {
    ConformOptions options;
    options.model = request.options;
    options.seed = request.seed;
    if (request.cases > 0) {
        options.cases = request.cases;
        options.patience = std::chrono::years(1);
    }
    options.exact = request.exact;
    options.failureFolder = request.output.empty() ? "conform-failures" : request.output;
    std::string running;
    options.onGroup = [&](const ConformGroup& group, bool isDone) {
        running = group.name;
        report(ActivityOf(running, nullptr));
        ShowProgress(group, isDone);
    };
    options.onCase = [&](const ConformCase* next) { report(ActivityOf(running, next)); };
    const ConformResult result = tenon::Conform(request.backend, options);

    size_t passed = 0;
    size_t failed = 0;
    for (const ConformGroup& group : result.groups) {
        passed += group.passed;
        failed += group.failure.empty() ? 0 : 1;
    }
    for (const std::string& claim : result.untested) {
        fmt::print("skip  {}: CpuRef has nothing to compare it with\n", claim);
    }
    fmt::print("{}: {} cases passed, {} failed\n", request.backend, passed, failed);
    if (!result.Passed()) {
        throw std::runtime_error(request.backend +
                                 (failed > 0 ? " does not conform" : " took no case that could be tested"));
    }
    return 0;
}

} // namespace

int Conform(const Request& request) {
    const Ending ending = Supervise([&](const ReportActivity& report) { return RunKit(request, report); },
                                    std::chrono::seconds(request.timeout));
    if (ending.fault) {
        ShowFault(*ending.fault, ending.lastActivity);
        throw std::runtime_error(fmt::format("{} {}, and does not conform", request.backend, *ending.fault));
    }
    return ending.status;
}

} // namespace tenon::cli
