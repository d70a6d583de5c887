#include "Loading.hpp"

#include "ProgressLines.hpp"
#include "Timeout.hpp"

#include <chrono>
#include <filesystem>

namespace tenon::cli {
namespace {

/// Nothing if there are no files, or if the model is a pipe, which can be read only once.
std::optional<std::vector<Port>> PortsBeforeLoading(const Request& request) {
    std::error_code ignored;
    if (request.inputs.files.empty() || !std::filesystem::is_regular_file(request.model, ignored)) {
        return std::nullopt;
    }
    return WithinTimeout(request, "loading", [&] { return ReadInputPorts(request.model, request.options.signature); });
}

} // namespace

InputShapes ShapesOf(const Request& request, const std::vector<Port>& inputs, const InputFiles& files) {
    InputShapes shapes = files.Shapes();
    for (const auto& [name, dims] : request.options.shapes) {
        for (const Port& port : inputs) {
            if (port.IsNamed(name)) {
                shapes.erase(port.name);
            }
        }
        shapes.emplace(name, dims);
    }
    return shapes;
}

InputShapes ShapesOf(const Request& request) {
    const std::optional<std::vector<Port>> ports = PortsBeforeLoading(request);
    return ports ? ShapesOf(request, *ports, InputFiles(*ports, request.inputs)) : request.options.shapes;
}

Model LoadModel(const Request& request, const ModelOptions& options) {
    LoadingProgress progress;
    return WithinTimeout(request, "loading", [&] { return Model(request.model, options); });
}

Model Resize(const Request& request, const Model& model, const InputShapes& shapes) {
    LoadingProgress progress;
    return WithinTimeout(request, "planning", [&] { return model.WithShapes(shapes); });
}

ModelWithInputs LoadWithInputs(const Request& request, Missing missing) {
    ModelOptions options = request.options;
    std::optional<InputFiles> files;
    if (const std::optional<std::vector<Port>> ports = PortsBeforeLoading(request)) {
        options.shapes = ShapesOf(request, *ports, files.emplace(*ports, request.inputs));
    }
    const auto start = std::chrono::steady_clock::now();
    const Model model = LoadModel(request, options);
    const std::chrono::duration<double, std::milli> loading = std::chrono::steady_clock::now() - start;
    model.Outputs(); // which throws if it needs sizes that no guess has found
    if (!files) {
        files.emplace(model.Inputs(), request.inputs);
    }
    return {model, options.shapes, files->Arrays(model, missing), files->FirstPhoto(), loading.count()};
}

} // namespace tenon::cli
