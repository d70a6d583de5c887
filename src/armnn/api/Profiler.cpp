#include "api/Profiler.hpp"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

namespace tenon {
namespace {

using Json = nlohmann::ordered_json;

Json Describe(const LayerReport& layer, bool withDetails) {
    Json json = {{"name", layer.name}, {"type", NameOf(layer.type)}};
    if (withDetails) {
        for (const TensorReport& input : layer.inputs) {
            json["inputs"].push_back(ToString(input.info));
        }
        for (const TensorReport& output : layer.outputs) {
            json["outputs"].push_back(ToString(output.info));
        }
        for (const auto& field : layer.parameters) {
            json["parameters"][field.first] = std::visit([](const auto& value) { return Json(value); }, field.second);
        }
    }
    return json;
}

void WriteJson(const Json& json, std::ostream& stream) {
    stream << json.dump(2, ' ', true, Json::error_handler_t::replace) << '\n';
}

/// As in "conv1_NeonConvolution2dFloat32Workload". Scripts for Arm NN look for both "Workload" and "CopyMemGeneric".
std::string EventName(const NetworkReport& report, size_t index) {
    const StepReport& step = report.steps[index];
    if (step.layers.empty()) {
        return "CopyMemGeneric";
    }
    return fmt::format("{}_{}Workload", report.layers[step.layers[0]].name, step.workload);
}

/// An entry of Arm NN's "Graph", in which every value is text. Its GUID is that of the step's event.
Json DescribeAsArmnn(const NetworkReport& report, size_t index) {
    const LayerReport& first = report.layers[report.steps[index].layers.front()];
    const LayerReport& last = report.layers[report.steps[index].layers.back()];
    Json json = {{"Name", EventName(report, index) + "_Construct"}, {"GUID", std::to_string(index)}};
    const auto addTensors = [&](const char* role, const std::vector<TensorReport>& tensors) {
        for (size_t slot = 0; slot < tensors.size(); ++slot) {
            const TensorInfo& info = tensors[slot].info;
            json[fmt::format("{} {}", role, slot)] = {{"Shape", ToString(DimsOf(info))},
                                                      {"DataType", NameOf(info.GetDataType())},
                                                      {"Num Dims", std::to_string(info.GetNumDimensions())}};
        }
    };
    addTensors("Input", first.inputs);
    addTensors("Output", last.outputs);
    for (const auto& [name, value] : first.parameters) {
        json[name] = ToString(value);
    }
    return json;
}

/// Writes nested events as Arm NN does. A key ends with the event's number, which its measurements share.
class EventWriter {
public:
    /// The result is valid until `parent` gets another member.
    Json& Add(Json& parent, const std::string& name, const Profiler::Times& times) {
        ++count_;
        Json& event = parent[Key(name)] = {{"type", "Event"}};
        const auto measure = [&](const char* label, auto valueOf) {
            std::vector<double> values;
            for (size_t index = 0; index < times.latest.size(); ++index) {
                values.push_back(valueOf(times.latest[(times.count + index) % times.latest.size()]));
            }
            event[Key(label)] = {{"type", "Measurement"}, {"raw", values}, {"unit", "us"}};
        };
        if (times.count > 0) {
            measure("Wall clock time", [](const auto& sample) { return sample.durationUs; });
            measure("Wall clock time (Start)", [](const auto& sample) { return sample.startUs; });
            measure("Wall clock time (Stop)", [](const auto& sample) { return sample.startUs + sample.durationUs; });
        }
        return event;
    }

private:
    std::string Key(const std::string& name) const { return fmt::format("{}_#{}", name, count_); }

    size_t count_ = 0;
};

} // namespace

void Profiler::Times::Add(std::chrono::steady_clock::time_point start,
                          std::chrono::duration<double, std::micro> duration) {
    constexpr size_t kMostSamples = 1000;
    latest.reserve(kMostSamples);
    latest.resize(std::min(count + 1, kMostSamples));
    latest[count % kMostSamples] = {std::chrono::duration<double, std::micro>(start.time_since_epoch()).count(),
                                    duration.count()};
    minUs = count++ == 0 ? duration.count() : std::min(minUs, duration.count());
    maxUs = std::max(maxUs, duration.count());
    totalUs += duration.count();
}

Profiler::Profiler(NetworkReport report) : report_(std::move(report)), steps_(report_.steps.size()) {
    observer_.onEvent = [this](const Event& event) { Record(event); };
}

void Profiler::Record(const Event& event) {
    const std::scoped_lock lock(mutex_);
    StepTimes& step = steps_[event.step];
    (event.part.empty() ? step.whole : step.parts[std::string(event.part)]).Add(event.start, event.duration);
}

void Profiler::Record(Phase phase, std::chrono::steady_clock::time_point start) {
    const auto duration = std::chrono::steady_clock::now() - start;
    const std::scoped_lock lock(mutex_);
    phases_[phase].Add(start, duration);
}

void Profiler::AnalyzeEventsAndWriteResults(std::ostream& stream) const {
    const auto writeRow = [&](const Times& times, const std::string& what) {
        stream << fmt::format("{:>8} {:>10.2f} {:>10.2f} {:>10.2f}  {}\n", times.count, times.MeanUs(), times.minUs,
                              times.maxUs, what);
    };
    const std::scoped_lock lock(mutex_);
    stream << fmt::format("{:>8} {:>10} {:>10} {:>10}  {}\n", "runs", "mean us", "min us", "max us",
                          "backend, workload and layer");
    for (size_t index = 0; index < steps_.size(); ++index) {
        const StepReport& step = report_.steps[index];
        const std::string layer = step.layers.empty() ? "" : report_.layers[step.layers[0]].name;
        writeRow(steps_[index].whole, Printable(fmt::format("{} {} {}", step.backend, step.workload, layer)));
        for (const auto& [name, times] : steps_[index].parts) {
            writeRow(times, "  " + Printable(name));
        }
    }
}

void Profiler::PrintSummary(std::ostream& stream) const {
    const auto timesOf = [](const Times& times) {
        return Json{
            {"runs", times.count}, {"mean_us", times.MeanUs()}, {"min_us", times.minUs}, {"max_us", times.maxUs}};
    };
    const armnn::ProfilingDetailsMethod details = details_;
    const std::scoped_lock lock(mutex_);
    Json steps = Json::array();
    for (size_t index = 0; index < steps_.size(); ++index) {
        const StepReport& step = report_.steps[index];
        Json json = {{"workload", step.workload}, {"backend", step.backend}, {"layers", Json::array()}};
        for (const size_t layer : step.layers) {
            json["layers"].push_back(
                Describe(report_.layers[layer], details != armnn::ProfilingDetailsMethod::Undefined));
        }
        if (details != armnn::ProfilingDetailsMethod::DetailsOnly) {
            json.update(timesOf(steps_[index].whole));
            for (const auto& [name, times] : steps_[index].parts) {
                json["parts"][name] = timesOf(times);
            }
        }
        steps.push_back(std::move(json));
    }
    WriteJson({{"steps", std::move(steps)}}, stream);
}

void Profiler::Print(std::ostream& stream) const {
    const armnn::ProfilingDetailsMethod details = details_;
    const std::scoped_lock lock(mutex_);
    Json root = Json::object();
    if (details != armnn::ProfilingDetailsMethod::Undefined) {
        Json& graph = root["Graph"] = Json::array();
        for (size_t index = 0; index < steps_.size(); ++index) {
            if (!report_.steps[index].layers.empty()) {
                graph.push_back(DescribeAsArmnn(report_, index));
            }
        }
    }
    if (details != armnn::ProfilingDetailsMethod::DetailsOnly) {
        const auto timesOf = [&](Phase phase) { return phases_.contains(phase) ? phases_.at(phase) : Times(); };
        EventWriter events;
        events.Add(root, "optimize_measurements", timesOf(Phase::Optimize));
        events.Add(root, "loaded_network_measurements", timesOf(Phase::Load));
        Json& inference = events.Add(root, "inference_measurements", timesOf(Phase::Run));
        Json& execute = events.Add(inference, "Execute", timesOf(Phase::Run));
        for (size_t index = 0; index < steps_.size(); ++index) {
            Json& step = events.Add(execute, EventName(report_, index) + "_Execute", steps_[index].whole);
            step["GUID"] = std::to_string(index);
            for (const auto& [name, times] : steps_[index].parts) {
                events.Add(step, name, times);
            }
        }
    }
    WriteJson({{"ArmNN", std::move(root)}}, stream);
}

} // namespace tenon
