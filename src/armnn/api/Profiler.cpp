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

} // namespace

void Profiler::Times::Add(std::chrono::duration<double, std::micro> duration) {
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
    (event.part.empty() ? step.whole : step.parts[std::string(event.part)]).Add(event.duration);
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

void Profiler::Print(std::ostream& stream) const {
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
    stream << Json{{"steps", std::move(steps)}}.dump(2, ' ', true, Json::error_handler_t::replace) << '\n';
}

} // namespace tenon
