#include "cl/device/ProgramCache.hpp"

#include <tenon/Files.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <mutex>
#include <optional>

// An entry is its key, and then a line with the binary's size and checksum, and then the binary. A file has one or
// more.
namespace tenon::opencl {
namespace {

namespace fs = std::filesystem;

constexpr uintmax_t kMostCacheBytes = 256 << 20;
constexpr std::string_view kEntrySuffix = ".clbin";
constexpr std::string_view kEntryStart = "Tenon program for ";

std::string DefaultFolder() {
    if (const char* chosen = secure_getenv("TENON_CACHE_DIR")) {
        return chosen;
    }
    const char* caches = secure_getenv("XDG_CACHE_HOME");
    const char* home = secure_getenv("HOME");
    if (caches != nullptr && caches[0] == '/') {
        return std::string(caches) + "/tenon";
    }
    return home != nullptr && home[0] == '/' ? std::string(home) + "/.cache/tenon" : "";
}

std::string ReadIfThere(const std::string& path) {
    try {
        const AlignedVector<char> bytes = ReadFile(path);
        return {bytes.begin(), bytes.end()};
    } catch (const armnn::FileNotFoundException&) {
        return {};
    }
}

std::string Digest(std::string_view bytes) { return fmt::format("{:016x}", std::hash<std::string_view>()(bytes)); }

std::string EntryOf(const std::string& key, std::string_view binary) {
    return fmt::format("{}{} {}\n{}", key, binary.size(), Digest(binary), binary);
}

std::optional<std::string_view> FindBinary(const std::string& file, const std::string& key) {
    const size_t start = file.find(key);
    const size_t lineEnd = start == std::string::npos ? start : file.find('\n', start + key.size());
    if (lineEnd == std::string::npos) {
        return std::nullopt;
    }
    const std::string_view binary =
        std::string_view(file).substr(lineEnd + 1, std::strtoull(&file[start + key.size()], nullptr, 10));
    return std::string_view(file).substr(start).starts_with(EntryOf(key, binary)) ? std::optional(binary)
                                                                                  : std::nullopt;
}

cl::Program Compile(const Gpu& gpu, const std::string& source, const std::string& options) {
    constexpr size_t kLongestLog = 1000;
    cl::Program program(gpu.context, source);
    const cl_int status = clBuildProgram(program(), 1, &gpu.device(), options.c_str(), nullptr, nullptr);
    if (status == CL_SUCCESS) {
        return program;
    }
    size_t size = 0;
    clGetProgramBuildInfo(program(), gpu.device(), CL_PROGRAM_BUILD_LOG, 0, nullptr, &size);
    const std::string log =
        size > 1 ? ": " + program.getBuildInfo<CL_PROGRAM_BUILD_LOG>(gpu.device).substr(0, kLongestLog) : "";
    throw armnn::RuntimeException(Describe({status, "clBuildProgram"}) + log);
}

std::optional<cl::Program> LoadBinary(const Gpu& gpu, std::string_view binary, const std::string& options) {
    try {
        cl::Program program(gpu.context, {gpu.device}, {{binary.begin(), binary.end()}});
        program.build(gpu.device, options.c_str());
        return program;
    } catch (const cl::Error&) {
        return std::nullopt;
    }
}

/// A caller's context may have several devices, and the program has a binary for ours alone.
std::string BinaryOf(const cl::Program& program) {
    std::string joined;
    for (const std::vector<unsigned char>& binary : program.getInfo<CL_PROGRAM_BINARIES>()) {
        joined.append(binary.begin(), binary.end());
    }
    return joined;
}

/// Removes the entries that were used longest ago, and what a killed process has left half written.
void Trim(const fs::path& folder) {
    std::vector<std::pair<fs::file_time_type, fs::directory_entry>> entries;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
        if (entry.path().filename().string().find(kEntrySuffix) != std::string::npos) {
            entries.emplace_back(entry.last_write_time(), entry);
        }
    }
    std::ranges::sort(entries, std::greater());
    uintmax_t total = 0;
    for (const auto& [time, entry] : entries) {
        total += entry.file_size();
        if (total > kMostCacheBytes) {
            fs::remove(entry);
        }
    }
}

} // namespace

ProgramCache::ProgramCache() : folder_(DefaultFolder()) {}

ProgramCache::ProgramCache(std::string file, bool saves)
    : folder_(DefaultFolder()),
      file_(std::move(file)),
      saves_(saves),
      fileAsFound_(file_.empty() ? "" : ReadIfThere(file_)) {
    if (saves && file_.empty()) {
        throw armnn::InvalidArgumentException("SaveCachedNetwork needs CachedNetworkFilePath");
    }
    if (saves && !fileAsFound_.empty() && !fileAsFound_.starts_with(kEntryStart)) {
        throw armnn::InvalidArgumentException(fmt::format(
            "{}: SaveCachedNetwork would replace this file, which is no cached network of Tenon's; remove it, or give "
            "another CachedNetworkFilePath",
            file_));
    }
}

void ProgramCache::Store(const std::string& path, const std::string& entry) const {
    try {
        // Binaries are code, so the folder is the user's alone.
        if (fs::create_directories(folder_)) {
            fs::permissions(folder_, fs::perms::owner_all);
        }
        WriteFiles({{path, entry}});
        Trim(folder_);
    } catch (const std::exception&) { // NOLINT(bugprone-empty-catch): the next load builds it again
    }
}

cl::Program ProgramCache::Build(const Gpu& gpu, const std::string& source, const std::string& options) {
    const std::string key =
        fmt::format("{}{}; {}; {}; {} bytes\n{}", kEntryStart, gpu.name, gpu.driver, options, source.size(), source);
    const std::string path = fmt::format("{}/{}{}", folder_, Digest(key), kEntrySuffix);
    std::optional<std::string_view> binary = FindBinary(fileAsFound_, key);
    const std::string stored = binary || folder_.empty() ? "" : ReadIfThere(path);
    if (!stored.empty()) {
        binary = FindBinary(stored, key);
        std::error_code readOnly;
        fs::last_write_time(path, fs::file_time_type::clock::now(), readOnly);
    }

    std::optional<cl::Program> program = binary ? LoadBinary(gpu, *binary, options) : std::nullopt;
    std::string entry = program && saves_ ? EntryOf(key, *binary) : "";
    if (!program) {
        program = Compile(gpu, source, options);
        if (saves_ || !folder_.empty()) {
            entry = EntryOf(key, BinaryOf(*program));
        }
        if (!folder_.empty()) {
            Store(path, entry);
        }
    }
    if (saves_) {
        static std::mutex mutex;
        const std::scoped_lock lock(mutex);
        fileAsSaved_ += entry;
        WriteFiles({{file_, fileAsSaved_}});
    }
    return *program;
}

} // namespace tenon::opencl
