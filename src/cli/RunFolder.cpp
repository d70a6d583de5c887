#include "Commands.hpp"
#include "FolderItems.hpp"
#include "Loading.hpp"
#include "OutputFiles.hpp"
#include "ProgressLines.hpp"
#include "ReadAhead.hpp"
#include "ResultLines.hpp"
#include "Uninterrupted.hpp"

#include <tenon/Files.hpp>

#include <fmt/core.h>

#include <unistd.h>

#include <algorithm>
#include <cstdio>

namespace tenon::cli {
namespace {

/// Before any item runs, since one item's output could be another's input.
void CheckFilesWritten(const Request& request, const Model& model, const std::vector<std::string>& items) {
    std::vector<std::string> read = FilesRead(request, model);
    std::vector<std::string> replaced;
    for (const std::string& item : items) {
        const Request own = ForItem(request, item);
        std::ranges::transform(own.inputs.files, std::back_inserter(read), PathIn);
        std::ranges::move(FilesWritten(own), std::back_inserter(replaced));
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

RunResult RunItem(const Request& own, const Model& opened, ItemInputs read, Labels& labels) {
    const Model model = read.shapes.empty() ? opened : Resize(own, opened, read.shapes);
    if (read.files) {
        read.arrays = read.files->Arrays(model, Missing::IsAnError);
        read.files.reset();
    }
    return RunAndSave(own, model, read.arrays, read.photo, labels);
}

/// The memory that an item lacks may be held by those after it. It then gets a second try, alone.
RunResult RunItem(const Request& own, const Model& opened, ReadAhead& reader, size_t item, Labels& labels) {
    try {
        return RunItem(own, opened, reader.Take(item), labels);
    } catch (const MemoryLimitException&) {
        if (!reader.Stop()) {
            throw;
        }
    }
    return RunItem(own, opened, reader.Take(item), labels);
}

/// Whether every other file would fail in the same way.
bool EndsAllItems(const std::exception& error, const Model& model) {
    const bool hasFreeSizes =
        std::ranges::any_of(model.Inputs(), [](const Port& port) { return !port.freeAxes.empty(); });
    return dynamic_cast<const WrongCall*>(&error) != nullptr ||
           (dynamic_cast<const WrongLabels*>(&error) != nullptr && !hasFreeSizes);
}

} // namespace

int RunFolder(const Request& request) {
    const std::vector<std::string> items = ItemsOf(request);
    const Model opened = LoadModel(request, request.options);
    if (!request.output.empty() || !request.answer.drawing.empty()) {
        CheckFilesWritten(request, opened, items);
    }
    TellOfSignatures(request, opened);
    Labels labels(request, opened.Metadata());

    // Each line then goes out in one write, so that not even a kill leaves a part of one in a file.
    static_cast<void>(std::setvbuf(stdout, nullptr, _IONBF, 0));
    ResultLines lines(request.json, !AsksForAnswer(request));
    ProgressBar bar(items.size());
    ReadAhead reader(request, opened, items);
    const bool sharesTerminal = isatty(STDOUT_FILENO) != 0;
    size_t failures = 0;
    for (size_t item = 0; item < items.size(); ++item) {
        bar.Show(item);
        const Request own = ForItem(request, items[item]);
        try {
            const RunResult result = RunItem(own, opened, reader, item, labels);
            if (sharesTerminal) {
                bar.Clear();
            }
            const Uninterrupted wholeLine;
            lines.Add(items[item], result);
        } catch (const std::exception& error) {
            bar.Clear();
            if (EndsAllItems(error, opened)) {
                throw;
            }
            const std::string reason = HasFolder(request) ? DiscardOutputs(own, error.what()) : error.what();
            fmt::print(stderr, "tenon: {}\n", Printable(reason));
            const Uninterrupted wholeLine;
            lines.AddFailure(items[item], reason);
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
