#include "Commands.hpp"
#include "FolderItems.hpp"
#include "Labels.hpp"
#include "OutputFiles.hpp"
#include "ResultLines.hpp"
#include "Timeout.hpp"
#include "Uninterrupted.hpp"

#include <tenon/Files.hpp>

#include <fmt/core.h>

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdio>

namespace tenon::cli {
namespace {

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

/// Before any item runs, since one item's output could be another's input.
void CheckOutputFolders(const Request& request, const Model& model, const std::vector<std::string>& items) {
    std::vector<std::string> read = FilesRead(request, model);
    std::vector<std::string> replaced;
    for (const std::string& item : items) {
        const Request own = ForItem(request, item);
        std::ranges::transform(own.inputs.files, std::back_inserter(read), PathIn);
        std::ranges::move(EarlierOutputs(own.output), std::back_inserter(replaced));
    }
    RefuseToReplace(read, replaced);
}

/// An earlier run's outputs must not pass for those of an item that has now failed. Returns the item's error.
std::string DiscardOutputs(const Request& item, const std::string& error) {
    try {
        RemoveOutputs(item.output);
        return error;
    } catch (const std::runtime_error& further) {
        return error + "; " + further.what();
    }
}

} // namespace

int RunFolder(const Request& request) {
    const std::vector<std::string> items = ItemsOf(request);
    const Model opened = WithinTimeout(request, "loading", [&] { return Model(request.model, request.options); });
    if (!request.output.empty()) {
        CheckOutputFolders(request, opened, items);
    }
    const bool hasFreeSizes =
        std::ranges::any_of(opened.Inputs(), [](const Port& port) { return !port.freeAxes.empty(); });
    Labels labels(request, opened.Metadata());
    if (!hasFreeSizes) {
        labels.For(opened.Outputs()); // so that wrong ones fail once, and not for each file
    }

    // Each line then goes out in one write, so that not even a kill leaves a part of one in a file.
    static_cast<void>(std::setvbuf(stdout, nullptr, _IONBF, 0));
    ResultLines lines(request.json);
    ProgressBar bar(items.size());
    const bool sharesTerminal = isatty(STDOUT_FILENO) != 0;
    size_t failures = 0;
    for (size_t done = 0; const std::string& item : items) {
        bar.Show(done++);
        const Request own = ForItem(request, item);
        try {
            const InputShapes shapes = ShapesOf(own, opened.Inputs());
            const Model model =
                WithinTimeout(request, "planning", [&] { return shapes.empty() ? opened : opened.WithShapes(shapes); });
            const std::vector<Array> inputs = ReadInputs(model, own.inputs, Missing::IsAnError);
            const std::vector<Array> outputs = WithinTimeout(request, "the run", [&] { return model.Run(inputs); });
            const std::vector<OutputLabels>& names = labels.For(model.Outputs());
            if (!own.output.empty()) {
                SaveOutputs(own.output, outputs);
            }
            if (sharesTerminal) {
                bar.Clear();
            }
            const Uninterrupted wholeLine;
            lines.Add(item, model.Outputs(), outputs, names);
        } catch (const WrongCall&) {
            bar.Clear();
            throw;
        } catch (const std::exception& error) {
            const std::string reason = HasFolder(request) ? DiscardOutputs(own, error.what()) : error.what();
            bar.Clear();
            fmt::print(stderr, "tenon: {}\n", Printable(reason));
            const Uninterrupted wholeLine;
            lines.AddFailure(item, reason);
            ++failures;
        }
    }
    bar.Clear();
    const Uninterrupted wholeLines;
    lines.Finish();
    if (failures > 0) {
        throw std::runtime_error(fmt::format("{} of {} files failed", failures, items.size()));
    }
    return 0;
}

} // namespace tenon::cli
