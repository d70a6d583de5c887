#include "cl/tuning/Tuner.hpp"

#include "cl/device/Launcher.hpp"

#include <armnn/Logging.hpp>
#include <tenon/Files.hpp>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <filesystem>

namespace tenon::opencl {
namespace {

constexpr int kTuningFormatVersion = 1;

size_t TrialsAt(int64_t level) {
    constexpr size_t kTrials[] = {0, 4, 16, 64};
    if (level < 0 || level > 3) {
        throw armnn::InvalidArgumentException(fmt::format("TuningLevel is {}, but must be from 0 to 3", level));
    }
    return kTrials[level];
}

/// The index of the fastest of a kernel's first choices, on buffers of zeros.
size_t FindFastest(const Gpu& gpu, const Job& job, const KernelText& kernel, size_t trials) {
    std::vector<Job> variants(std::min(trials, kernel.choices.size()), {job.name, job.label, {}, {}, {}, job.failures});
    for (size_t trial = 0; trial < variants.size(); ++trial) {
        variants[trial].kernels = {{kernel.source,
                                    kernel.arguments,
                                    {kernel.choices.begin() + static_cast<ptrdiff_t>(trial), kernel.choices.end()},
                                    {}}};
    }
    ProgramCache none = ProgramCache::None();
    const auto launchers = Build(gpu, none, variants);

    Stream stream(gpu, {gpu.context, gpu.device});
    std::vector<cl::Buffer> buffers;
    const auto allocate = [&](const std::vector<Operand>& operands) {
        std::vector<void*> handles;
        for (const Operand& operand : operands) {
            const size_t bytes = std::max(operand.info.GetNumBytes(), 1U);
            stream.Queue().enqueueFillBuffer(buffers.emplace_back(gpu.context, CL_MEM_READ_WRITE, bytes), cl_uchar{0},
                                             0, bytes);
            handles.push_back(buffers.back()());
        }
        return handles;
    };
    const std::vector<void*> inputs = allocate(job.inputs);
    const std::vector<void*> outputs = allocate(job.outputs);

    constexpr int kRounds = 5;
    std::vector<std::chrono::nanoseconds> times(launchers.size(), std::chrono::nanoseconds::max());
    for (int round = 0; round < kRounds; ++round) {
        for (size_t trial = 0; trial < times.size(); ++trial) {
            times[trial] = std::min(times[trial], launchers[trial]->Time(gpu, stream, {inputs, outputs, AsBuffer}));
        }
    }
    stream.Abandon();

    const WorkSize& best =
        variants[static_cast<size_t>(std::ranges::min_element(times) - times.begin())].kernels[0].choices[0];
    return static_cast<size_t>(std::ranges::find(kernel.choices, best.macros, &WorkSize::macros) -
                               kernel.choices.begin());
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

void Tuner::Tune(const Gpu& gpu, std::span<Job> jobs) {
    std::map<std::string, Macros>& known = entries_[gpu.name];
    bool hasNews = false;
    for (Job& job : jobs) {
        for (KernelText& kernel : job.kernels) {

            if (trials_ > 0 && !known.contains(kernel.shape) && kernel.choices.size() > 1) {
                known[kernel.shape] = kernel.choices[FindFastest(gpu, job, kernel, trials_)].macros;
                hasNews = true;
            }
            // An entry that is none of the choices is passed over, so that a file can't make a kernel wrong.
            const auto entry = known.find(kernel.shape);
            const auto best = entry == known.end()
                                  ? kernel.choices.end()
                                  : std::ranges::find(kernel.choices, entry->second, &WorkSize::macros);
            if (best != kernel.choices.end()) {
                std::rotate(kernel.choices.begin(), best, best + 1);
            }
        }
    }
    if (hasNews && !file_.empty()) {
        Write();
    }
}

} // namespace tenon::opencl
