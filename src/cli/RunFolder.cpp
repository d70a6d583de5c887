#include "Commands.hpp"
#include "Labels.hpp"
#include "ResultLines.hpp"

#include <fmt/core.h>

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <filesystem>

namespace tenon::cli {
namespace {

namespace fs = std::filesystem;

/// The folder in a FOLDER or a NAME=FOLDER, or nothing. Both a name and a path may have '=' in them.
std::optional<fs::path> FolderIn(const std::string& argument) {
    std::error_code ignored;
    for (size_t start = 0; start < argument.size(); start = std::min(argument.find('=', start), argument.size()) + 1) {
        const fs::path path = argument.substr(start);
        if (fs::exists(path, ignored)) {
            return fs::is_directory(path, ignored) ? std::optional(path) : std::nullopt;
        }
    }
    return std::nullopt;
}

/// Adds the paths from the top of the files below a folder, but for hidden ones. A folder that can't be listed counts
/// as a file, so that it is reported.
void ListFiles(const fs::path& top, const fs::path& folder, std::vector<std::string>& files) {
    std::error_code error;
    for (const fs::directory_entry& entry : fs::directory_iterator(top / folder, error)) {
        std::error_code ignored;
        const fs::path name = entry.path().filename();
        if (name.native().starts_with('.') || entry.is_other(ignored)) {
            continue;
        }
        if (entry.is_directory(ignored) && !entry.is_symlink(ignored)) {
            ListFiles(top, folder / name, files);
        } else {
            files.push_back(folder / name);
        }
    }
    if (error) {
        files.push_back(folder);
    }
}

/// Shows how far the work is on standard error, if that is a terminal.
class ProgressBar {
public:
    explicit ProgressBar(size_t total) : total_(total) {}

    void Show(size_t done) {
        constexpr size_t kWidth = 30;
        const auto now = std::chrono::steady_clock::now();
        if (isOnTerminal_ && total_ > 1 && (!isShown_ || now - shownAt_ > std::chrono::milliseconds(100))) {
            fmt::print(stderr, "\r[{:<{}}] {} of {}", std::string(done * kWidth / total_, '#'), kWidth, done, total_);
            isShown_ = true;
            shownAt_ = now;
        }
    }

    void Clear() {
        if (std::exchange(isShown_, false)) {
            fmt::print(stderr, "\r\x1B[K");
        }
    }

private:
    size_t total_;
    bool isOnTerminal_ = isatty(STDERR_FILENO) != 0;
    bool isShown_ = false;
    std::chrono::steady_clock::time_point shownAt_;
};

/// The files of the first folder among the inputs or, without one, the first input.
std::vector<std::string> ItemsOf(const Request& request) {
    for (const std::string& argument : request.inputs.files) {
        if (const std::optional<fs::path> folder = FolderIn(argument)) {
            std::vector<std::string> files;
            ListFiles(*folder, {}, files);
            if (files.empty()) {
                throw std::runtime_error(Printable(folder->native()) + ": the folder has no files");
            }
            std::ranges::sort(files);
            return files;
        }
    }
    return {request.inputs.files.empty() ? "" : request.inputs.files[0]};
}

/// With that file in place of each folder.
Request ForItem(Request request, const std::string& item) {
    if (HasFolder(request) && !request.output.empty()) {
        request.output = fs::path(request.output) / item;
    }
    for (std::string& argument : request.inputs.files) {
        argument = FolderIn(argument) ? (fs::path(argument) / item).string() : argument;
    }
    return request;
}

} // namespace

bool HasFolder(const Request& request) {
    return std::ranges::any_of(request.inputs.files,
                               [](const std::string& argument) { return FolderIn(argument).has_value(); });
}

int RunFolder(const Request& request) {
    const std::vector<std::string> items = ItemsOf(request);
    const Model opened(request.model, request.options);
    const std::vector<std::string> labels =
        request.labels.empty() ? std::vector<std::string>() : ReadLabels(request.labels);
    const bool hasFreeSizes =
        std::ranges::any_of(opened.Inputs(), [](const Port& port) { return !port.freeAxes.empty(); });
    if (!request.labels.empty() && !hasFreeSizes) {
        CheckLabels(request.labels, opened.Outputs(), labels.size());
    }
    ResultLines lines(request.json, labels);
    ProgressBar bar(items.size());
    const bool sharesTerminal = isatty(STDOUT_FILENO) != 0;
    size_t failures = 0;
    for (size_t done = 0; const std::string& item : items) {
        bar.Show(done++);
        try {
            const Request own = ForItem(request, item);
            const Model model = hasFreeSizes ? opened.WithShapes(ShapesOf(own, opened.Inputs())) : opened;
            const std::vector<Array> outputs = model.Run(ReadInputs(model.Inputs(), own.inputs, Missing::IsAnError));
            if (!request.labels.empty()) {
                CheckLabels(request.labels, model.Outputs(), labels.size());
            }
            if (!own.output.empty()) {
                SaveOutputs(own.output, outputs);
            }
            if (sharesTerminal) {
                bar.Clear();
            }
            lines.Add(item, model.Outputs(), outputs);
        } catch (const WrongCall&) {
            bar.Clear();
            throw;
        } catch (const std::exception& error) {
            bar.Clear();
            fmt::print(stderr, "tenon: {}\n", Printable(error.what()));
            lines.AddFailure(item, error.what());
            ++failures;
        }
    }
    bar.Clear();
    lines.Finish();
    if (failures > 0) {
        throw std::runtime_error(fmt::format("{} of {} files failed", failures, items.size()));
    }
    return 0;
}

} // namespace tenon::cli
