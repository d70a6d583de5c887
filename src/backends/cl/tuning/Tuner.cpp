#include "cl/tuning/Tuner.hpp"

#include "cl/tuning/Trials.hpp"

#include <armnn/Logging.hpp>
#include <tenon/Cancellation.hpp>
#include <tenon/Files.hpp>
#include <tenon/Progress.hpp>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <filesystem>

namespace tenon::opencl {
namespace {

constexpr int kTuningFormatVersion = 1;
constexpr std::string_view kTuningTask = "GpuAcc tunes its kernels";

size_t TrialsAt(int64_t level) {
    constexpr size_t kTrials[] = {0, 4, 16, 64};
    if (level < 0 || level > 3) {
        throw armnn::InvalidArgumentException(fmt::format("TuningLevel is {}, but must be from 0 to 3", level));
    }
    return kTrials[level];
}

} // namespace

Tuner::Tuner(int64_t level, std::string file) : trials_(TrialsAt(level)), file_(std::move(file)) {
    if (std::optional<Entries> entries = Read()) {
        entries_ = std::move(*entries);
    } else {
        trials_ = 0;
    }
}

std::optional<Tuner::Entries> Tuner::Read() const {
    std::error_code absent;
    if (file_.empty() || !std::filesystem::exists(file_, absent)) {
        return Entries();
    }
    const AlignedVector<char> bytes = ReadFile(file_);
    if (bytes.empty()) {
        return Entries();
    }
    std::string fault;
    try {
        const auto json = nlohmann::json::parse(bytes.begin(), bytes.end());
        const auto version = json.at("format_version").get<double>();
        if (version == kTuningFormatVersion) {
            return json.at("devices").get<Entries>();
        }
        fault = fmt::format("the tuning file has format version {}, and this Tenon reads version {}", version,
                            kTuningFormatVersion);
    } catch (const nlohmann::json::exception&) {
        fault = "not a tuning file of Tenon's, which can't use Arm NN's";
    }
    ARMNN_LOG(warning) << Printable(file_) << ": " << fault << "; it is left alone, and GpuAcc runs untuned";
    return std::nullopt;
}

void Tuner::Write() const {
    // Another process may have changed the file since it was read.
    std::optional<Entries> saved = Read();
    if (!saved) {
        return;
    }
    Entries& all = *saved;
    for (const auto& [device, shapes] : entries_) {
        for (const auto& [shape, macros] : shapes) {
            all[device][shape] = macros;
        }
    }
    const nlohmann::json json = {{"format_version", kTuningFormatVersion}, {"devices", all}};
    WriteFiles({{file_, json.dump(1, ' ', false, nlohmann::json::error_handler_t::replace) + '\n'}});
}

void Tuner::Tune(const Gpu& gpu, const WeightStore& store, std::span<KernelRequest> requests) {
    std::map<std::string, WorkSize>& known = entries_[gpu.name];
    bool hasNews = false;
    for (size_t done = 0; KernelRequest & request : requests) {
        const std::string& shape = request.text->shape;
        std::vector<WorkSize>& choices = request.choices;
        if (trials_ > 0 && !known.contains(shape) && choices.size() > 1) {
            CheckCancelled();
            ReportProgress({kTuningTask, done, requests.size()});
            known[shape] = FindFastest(gpu, store, request, trials_);
            hasNews = true;
        }
        ++done;

        // An entry that is none of the choices is passed over, so that a file can't make a kernel wrong.
        const auto entry = known.find(shape);
        const auto best = entry == known.end() ? choices.end() : std::ranges::find(choices, entry->second);
        if (best != choices.end()) {
            std::rotate(choices.begin(), best, best + 1);
            request.isTuned = true;
        }
    }
    if (hasNews) {
        ReportProgress({kTuningTask, requests.size(), requests.size()});
    }
    if (hasNews && !file_.empty()) {
        Write();
    }
}

} // namespace tenon::opencl
