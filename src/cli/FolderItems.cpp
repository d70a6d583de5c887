#include "FolderItems.hpp"

#include "OutputFiles.hpp"

#include <algorithm>
#include <filesystem>

namespace tenon::cli {
namespace {

namespace fs = std::filesystem;

bool NamesFolder(const std::string& argument) {
    std::error_code ignored;
    return fs::is_directory(PathIn(argument), ignored);
}

bool IsSameFile(const fs::path& left, const fs::path& right) {
    std::error_code ignored;
    return fs::equivalent(left, right, ignored);
}

bool IsWithin(const fs::path& path, const fs::path& folder) {
    std::error_code ignored;
    for (fs::path above = fs::weakly_canonical(fs::absolute(path), ignored);; above = above.parent_path()) {
        if (IsSameFile(above, folder) || !above.has_relative_path()) {
            return IsSameFile(above, folder);
        }
    }
}

struct FolderListing {
    /// A folder that can't be listed counts as a file, so that it is reported.
    void Add(const fs::path& folder, bool isAmongOutputs) {
        std::error_code error;
        for (const fs::directory_entry& entry : fs::directory_iterator(top / folder, error)) {
            std::error_code ignored;
            const fs::path name = entry.path().filename();
            if (name.native().starts_with('.') || entry.is_other(ignored)) {
                continue;
            }
            if (entry.is_directory(ignored) && !entry.is_symlink(ignored)) {
                Add(folder / name, isAmongOutputs || IsSameFile(entry, outputFolder));
            } else if (!(isAmongOutputs && HasOutputName(name)) && !IsOwnOutput(entry)) {
                files.push_back(folder / name);
            }
        }
        if (error) {
            files.push_back(folder);
        }
    }

    /// A link to the output folder, or the file of `> results.csv`.
    bool IsOwnOutput(const fs::path& path) const {
        return IsSameFile(path, outputFolder) || IsSameFile(path, "/dev/stdout") || IsSameFile(path, "/dev/stderr");
    }

    fs::path top;
    fs::path outputFolder;
    std::vector<std::string> files = {}; ///< their paths from the top
};

} // namespace

bool HasFolder(const Request& request) { return std::ranges::any_of(request.inputs.files, NamesFolder); }

std::vector<std::string> ItemsOf(const Request& request) {
    const std::vector<std::string>& arguments = request.inputs.files;
    const auto folder = std::ranges::find_if(arguments, NamesFolder);
    if (folder == arguments.end()) {
        return {arguments.empty() ? "" : arguments[0]};
    }
    for (const std::string& argument : arguments) {
        if (NamesFolder(argument) && IsSameFile(PathIn(argument), request.output)) {
            throw WrongCall(Printable(request.output) +
                            ": the outputs can't go to the folder of the inputs, where each file's folder of outputs "
                            "would take that file's place; give -o another folder");
        }
        if (NamesFolder(argument) && !request.answer.drawing.empty() &&
            IsWithin(request.answer.drawing, PathIn(argument))) {
            throw WrongCall(Printable(request.answer.drawing) +
                            ": the drawings can't go among the inputs, which they would replace or pass for; give "
                            "--draw another folder");
        }
    }
    FolderListing listing{.top = PathIn(*folder), .outputFolder = request.output};
    listing.Add({}, false);
    if (listing.files.empty()) {
        throw std::runtime_error(Printable(listing.top.native()) + ": the folder has no files");
    }
    std::ranges::sort(listing.files);
    return listing.files;
}

Request ForItem(Request request, const std::string& item) {
    if (HasFolder(request) && !request.output.empty()) {
        request.output = fs::path(request.output) / item;
    }
    if (HasFolder(request) && !request.answer.drawing.empty()) {
        request.answer.drawing = fs::path(request.answer.drawing) / item;
    }
    for (std::string& argument : request.inputs.files) {
        argument = NamesFolder(argument) ? (fs::path(argument) / item).string() : argument;
    }
    return request;
}

} // namespace tenon::cli
