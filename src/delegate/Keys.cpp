#include <DelegateOptions.hpp>
#include <armnn/utility/StringUtils.hpp>
#include <tenon/Report.hpp>

#include <fmt/format.h>

#include <charconv>
#include <functional>
#include <map>
#include <ranges>

// DelegateOptions from the text that scripts and TFLite's tools pass.
namespace armnnDelegate {
namespace {

using armnn::InvalidArgumentException;
using armnn::stringUtils::StringTrimCopy;

using Setter = std::function<void(DelegateOptions&, const std::string& value)>;

bool Truth(const std::string& value) { return armnn::stringUtils::StringToBool(value); }

int Number(const std::string& value, int highest) {
    const std::string text = StringTrimCopy(value);
    const char* end = text.data() + text.size();
    int number = 0;
    const auto [stop, error] = std::from_chars(text.data(), end, number);
    if (error != std::errc() || stop != end || number < 0 || number > highest) {
        throw InvalidArgumentException(fmt::format("'{}' is no whole number from 0 to {}", value, highest));
    }
    return number;
}

template <typename Value>
void AddOption(DelegateOptions& options, const char* backend, const char* name, Value value) {
    options.AddBackendOption({backend, {{name, std::move(value)}}});
}

/// Python's load_delegate turns a list into text with brackets and quotes.
void SetBackends(DelegateOptions& options, const std::string& value) {
    const std::vector<std::string> ids = armnn::stringUtils::StringTokenizer(value, ", \t\r[]()'\"");
    options.SetBackends({ids.begin(), ids.end()});
}

void SetFastMath(DelegateOptions& options, const std::string& value) {
    AddOption(options, "CpuAcc", "FastMathEnabled", Truth(value));
    AddOption(options, "GpuAcc", "FastMathEnabled", Truth(value));
}

void SetProfiling(DelegateOptions& options, const std::string& value) {
    options.SetInternalProfilingParams(Truth(value), options.GetInternalProfilingDetail());
}

void SetProfilingDetail(DelegateOptions& options, const std::string& value) {
    using enum armnn::ProfilingDetailsMethod;
    constexpr armnn::ProfilingDetailsMethod kDetails[] = {Undefined, DetailsWithEvents, DetailsOnly};
    options.SetInternalProfilingParams(options.GetInternalProfilingState(), kDetails[Number(value, 2)]);
}

void SetOutputInference(DelegateOptions& options, const std::string& value) {
    using enum armnn::ShapeInferenceMethod;
    armnn::OptimizerOptionsOpaque optimizer = options.GetOptimizerOptions();
    optimizer.SetShapeInferenceMethod(Truth(value) ? InferAndValidate : ValidateOnly);
    options.SetOptimizerOptions(optimizer);
}

Setter Text(void (DelegateOptions::*set)(const std::string&)) { return set; }

Setter Flag(void (DelegateOptions::*set)(bool)) {
    return [set](DelegateOptions& options, const std::string& value) { (options.*set)(Truth(value)); };
}

Setter OptimizerFlag(void (armnn::OptimizerOptionsOpaque::*set)(bool)) {
    return [set](DelegateOptions& options, const std::string& value) {
        armnn::OptimizerOptionsOpaque optimizer = options.GetOptimizerOptions();
        (optimizer.*set)(Truth(value));
        options.SetOptimizerOptions(optimizer);
    };
}

Setter BackendNumber(const char* backend, const char* name, int highest) {
    return [=](DelegateOptions& options, const std::string& value) {
        AddOption(options, backend, name, Number(value, highest));
    };
}

Setter GpuFlag(const char* name) {
    return [name](DelegateOptions& options, const std::string& value) {
        AddOption(options, "GpuAcc", name, Truth(value));
    };
}

Setter GpuText(const char* name) {
    return [name](DelegateOptions& options, const std::string& value) { AddOption(options, "GpuAcc", name, value); };
}

/// An empty value asks for nothing.
Setter Refused(const char* why) {
    return [why](DelegateOptions& /*options*/, const std::string& value) {
        if (!value.empty()) {
            throw InvalidArgumentException(why);
        }
    };
}

Setter RefusedIfTrue(const char* why) {
    return [why](DelegateOptions& /*options*/, const std::string& value) {
        if (Truth(value)) {
            throw InvalidArgumentException(why);
        }
    };
}

const std::map<std::string, Setter>& Setters() {
    using Optimizer = armnn::OptimizerOptionsOpaque;
    constexpr int kMostThreads = 64;
    constexpr const char* kNoTimeline =
        "external and timeline profiling are not implemented; use enable-internal-profiling";
    static const std::map<std::string, Setter> setters = {
        {"allow-expanded-dims", OptimizerFlag(&Optimizer::SetAllowExpandedDims)},
        {"backends", SetBackends},
        {"cached-network-filepath", GpuText("CachedNetworkFilePath")},
        {"counter-capture-period", Refused(kNoTimeline)},
        {"debug-data", OptimizerFlag(&Optimizer::SetDebugEnabled)},
        {"disable-tflite-runtime-fallback", Flag(&DelegateOptions::DisableTfLiteRuntimeFallback)},
        {"dynamic-backends-path", Text(&DelegateOptions::SetDynamicBackendsPath)},
        {"enable-external-profiling", RefusedIfTrue(kNoTimeline)},
        {"enable-fast-math", SetFastMath},
        {"enable-internal-profiling", SetProfiling},
        {"file-only-external-profiling", RefusedIfTrue(kNoTimeline)},
        {"gpu-enable-profiling", Flag(&DelegateOptions::SetGpuProfilingState)},
        {"gpu-kernel-profiling-enabled", GpuFlag("KernelProfilingEnabled")},
        {"gpu-mlgo-tuning-file", Refused("MLGO files are not implemented; use gpu-tuning-file")},
        {"gpu-tuning-file", GpuText("TuningFile")},
        {"gpu-tuning-level", BackendNumber("GpuAcc", "TuningLevel", 3)},
        {"incoming-capture-file", Refused(kNoTimeline)},
        {"infer-output-shape", SetOutputInference},
        {"internal-profiling-detail", SetProfilingDetail},
        {"logging-severity",
         [](DelegateOptions& options, const std::string& value) { options.SetLoggingSeverity(StringTrimCopy(value)); }},
        {"memory-import", OptimizerFlag(&Optimizer::SetImportEnabled)},
        {"number-of-threads", BackendNumber("CpuAcc", "NumberOfThreads", kMostThreads)},
        {"outgoing-capture-file", Refused(kNoTimeline)},
        {"profiling-file-format", Refused(kNoTimeline)},
        {"reduce-fp32-to-bf16", RefusedIfTrue("it is not implemented; use enable-fast-math")},
        {"reduce-fp32-to-fp16", OptimizerFlag(&Optimizer::SetReduceFp32ToFp16)},
        {"save-cached-network", GpuFlag("SaveCachedNetwork")},
        {"serialize-to-dot", Text(&DelegateOptions::SetSerializeToDot)},
        {"timeline-profiling", RefusedIfTrue(kNoTimeline)},
    };
    return setters;
}

} // namespace

DelegateOptions::DelegateOptions(const char* const* keys, const char* const* values, size_t count,
                                 void (* /*reportError*/)(const char*)) {
    for (size_t index = 0; index < count; ++index) {
        if (keys == nullptr || values == nullptr || keys[index] == nullptr || values[index] == nullptr) {
            throw InvalidArgumentException(fmt::format("the delegate's option {} has a null key or value", index));
        }
        const std::string key = StringTrimCopy(keys[index]);
        const auto setter = Setters().find(key);
        if (setter == Setters().end()) {
            throw InvalidArgumentException(fmt::format("the delegate has no option '{}'; it has {}",
                                                       tenon::Printable(key),
                                                       fmt::join(std::views::keys(Setters()), ", ")));
        }
        try {
            setter->second(*this, values[index]);
        } catch (const InvalidArgumentException& error) {
            throw InvalidArgumentException(
                fmt::format("the delegate's option '{}': {}", key, tenon::Printable(error.what())));
        }
    }
}

} // namespace armnnDelegate
