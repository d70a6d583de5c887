#include "RunResult.hpp"

#include "OutputFiles.hpp"
#include "Timeout.hpp"
#include "answers/Drawing.hpp"

#include <fmt/format.h>

#include <filesystem>

namespace tenon::cli {

RunResult RunAndSave(const Request& request, const Model& model, const std::vector<Array>& inputs,
                     const std::optional<Photo>& photo, Labels& labels) {
    const std::string& drawing = request.answer.drawing;
    if (!drawing.empty() && !photo) {
        throw std::runtime_error(fmt::format("{}: --draw needs an input that is a PNG, JPEG or BMP image",
                                             fmt::join(request.inputs.files, ", ")));
    }
    RunResult result{model.Outputs(), WithinTimeout(request, "the run", [&] { return model.Run(inputs); })};
    result.answer = FindAnswer(request, model, result.outputs, photo, labels);
    result.labels = labels.For(result.outputs, static_cast<bool>(result.answer));
    if (!request.output.empty()) {
        SaveOutputs(request.output, result.outputs);
    }
    if (!drawing.empty()) {
        MakeFolder(std::filesystem::absolute(drawing).parent_path());
        Draw(result.answer, photo.value(), drawing);
    }
    return result;
}

std::vector<std::string> FilesWritten(const Request& request) {
    std::vector<std::string> files = EarlierOutputs(request.output);
    files.push_back(request.answer.drawing);
    return files;
}

} // namespace tenon::cli
