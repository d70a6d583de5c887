#include "Commands.hpp"

#include <tenon/backend/Conform.hpp>

#include <fmt/core.h>
#include <unistd.h>

#include <cstdio>

namespace tenon::cli {
namespace {

void ShowProgress(const ConformGroup& group, bool isDone) {
    // The group that is running stays on a terminal's last line, so that a crash in a plugin shows where it was.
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

} // namespace

int Conform(const Request& request) {
    ConformOptions options;
    options.model = request.options;
    options.seed = request.seed;
    if (request.cases > 0) {
        options.cases = request.cases;
        options.patience = std::chrono::years(1);
    }
    options.exact = request.exact;
    options.failureFolder = request.output.empty() ? "conform-failures" : request.output;
    options.onGroup = ShowProgress;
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

} // namespace tenon::cli
