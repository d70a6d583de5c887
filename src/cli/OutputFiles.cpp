#include "OutputFiles.hpp"

#include "inputs/Lines.hpp"

#include <tenon/Files.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <deque>
#include <optional>

namespace tenon::cli {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kOutputPrefix = "output_";

std::string OutputName(size_t index) { return fmt::format("{}{}.npy", kOutputPrefix, index); }

/// The N of output_N.npy, if it is spelled just as the command spells it.
std::optional<size_t> OutputIndex(const fs::path& path) {
    const std::string name = path.filename();
    size_t index = 0;
    if (name.starts_with(kOutputPrefix)) {
        std::from_chars(name.data() + kOutputPrefix.size(), name.data() + name.size(), index);
    }
    return name == OutputName(index) ? std::optional(index) : std::nullopt;
}

void AddPlugins(const fs::path& folder, std::vector<std::string>& files) {
    std::error_code ignored;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder, ignored)) {
        if (entry.path().filename().native().find(".so") != std::string::npos) {
            files.push_back(entry.path());
        }
    }
}

} // namespace

std::vector<std::string> FilesReadBesidesModel(const Request& request) {
    std::vector<std::string> files = {request.labels};
    for (const std::string& argument : request.inputs.files) {
        files.push_back(PathIn(argument));
    }
    for (const armnn::BackendOptions& options : request.options.backendOptions) {
        for (size_t index = 0; index < options.GetOptionCount(); ++index) {
            if (const auto value = options.GetOption(index).GetValue(); value.IsString()) {
                files.push_back(value.AsString());
            }
        }
    }
    for (const std::string& folder : request.options.backendPaths) {
        AddPlugins(folder, files);
    }
    if (const char* folders = std::getenv("TENON_BACKEND_PATH")) {
        for (const std::string_view folder : WordsOf(folders, ":")) {
            AddPlugins(folder, files);
        }
    }
    return files;
}

std::vector<std::string> FilesRead(const Request& request, const Model& model) {
    std::vector<std::string> files = FilesReadBesidesModel(request);
    std::ranges::move(model.Files(), std::back_inserter(files));
    return files;
}

bool HasOutputName(const fs::path& path) { return OutputIndex(path).has_value(); }

std::vector<std::string> EarlierOutputs(const std::string& folder) {
    std::vector<std::string> files;
    std::error_code ignored;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder, ignored)) {
        if (HasOutputName(entry.path()) && !entry.is_directory(ignored)) {
            files.push_back(entry.path());
        }
    }
    return files;
}

void MakeFolder(const std::string& folder) {
    std::error_code error;
    fs::create_directories(folder, error);
    if (error) {
        throw std::runtime_error(fmt::format("{}: the folder can't be made: {}", folder, error.message()));
    }
}

void SaveOutputs(const std::string& folder, const std::vector<Array>& outputs) {
    MakeFolder(folder);
    std::deque<std::string> contents;
    std::vector<FileContent> files;
    files.reserve(outputs.size());
    for (const Array& output : outputs) {
        files.push_back({fs::path(folder) / OutputName(files.size()), contents.emplace_back(EncodeNpy(output))});
    }
    WriteFiles(files);
    RemoveOutputs(folder, outputs.size());
}

void RemoveOutputs(const std::string& folder, size_t kept) {
    for (const std::string& file : EarlierOutputs(folder)) {
        std::error_code error;
        if (OutputIndex(file) >= kept && !fs::remove(file, error) && error) {
            throw std::runtime_error(
                fmt::format("{}: this earlier output can't be removed: {}", file, error.message()));
        }
    }
}

} // namespace tenon::cli
