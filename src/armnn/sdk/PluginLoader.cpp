#include "sdk/PluginLoader.hpp"

#include "sdk/ExportedSymbols.hpp"
#include "system/Log.hpp"

#include <tenon/backend/PluginAbi.hpp>

#include <dlfcn.h>
#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <set>
#include <sstream>

namespace tenon {
namespace {

namespace fs = std::filesystem;

constexpr const char* kInfoSymbol = "TenonPluginInfoV1";
constexpr const char* kCreateSymbol = "TenonPluginCreateV1";

void Require(bool condition, const std::string& fault) {
    if (!condition) {
        throw armnn::InvalidArgumentException(fault);
    }
}

/// "name.so", or that with a version after it.
bool IsLibraryName(fs::path file) {
    while (file.has_extension() && file.extension().string().find_first_not_of(".0123456789") == std::string::npos) {
        file.replace_extension();
    }
    return file.extension() == ".so";
}

std::set<fs::path> LibrariesAt(const fs::path& path) {
    if (!fs::is_directory(path)) {
        return {fs::canonical(path)};
    }
    std::set<fs::path> files;
    for (const fs::directory_entry& entry : fs::directory_iterator(path)) {
        if (IsLibraryName(entry.path()) && entry.is_regular_file()) {
            files.insert(fs::canonical(entry.path()));
        }
    }
    return files;
}

/// Loading a library runs its code, and an Arm NN plugin would bring in a second library with our symbols' names. So a
/// file must show that it is ours before it is loaded.
void CheckSymbols(const std::string& file) {
    const std::set<std::string> symbols = ExportedSymbols(file);
    if (!symbols.contains(kInfoSymbol)) {
        Require(!symbols.contains("BackendFactory") || !symbols.contains("GetBackendId"),
                "it is a plugin for Arm NN, whose backend interface Tenon doesn't have; docs/custom-backends.md shows "
                "how to port it");
        const auto other = symbols.lower_bound("TenonPluginInfoV");
        Require(other == symbols.end() || !other->starts_with("TenonPluginInfoV"),
                fmt::format("it is a plugin for another version of Tenon; this one needs {}", kInfoSymbol));
    }
    for (const char* symbol : {kInfoSymbol, kCreateSymbol}) {
        Require(symbols.contains(symbol),
                fmt::format("it doesn't export {}, which TENON_BACKEND_PLUGIN defines in a plugin", symbol));
    }
}

void CheckCompatibility(const TenonPluginInfo* info) {
    Require(info != nullptr, fmt::format("its {} returned null", kInfoSymbol));
    Require(info->sdkMajor == kSdkMajor && info->sdkMinor <= kSdkMinor,
            fmt::format("it was built for version {}.{} of the SDK, and this is {}.{}: rebuild it", info->sdkMajor,
                        info->sdkMinor, kSdkMajor, kSdkMinor));
    Require(info->cppAbi != nullptr && info->id != nullptr, "it names no C++ ABI, or no backend id");
    Require(
        std::string_view(info->cppAbi) == kCppAbi,
        fmt::format("its C++ ABI is that of {}, and Tenon's that of {}: rebuild it", Printable(info->cppAbi), kCppAbi));
}

} // namespace

std::vector<std::string> FindPluginFiles(const std::vector<std::string>& pathLists) {
    std::vector<std::string> files;
    for (const std::string& list : pathLists) {
        std::istringstream entries(list);
        for (std::string path; std::getline(entries, path, ':');) {
            try {
                for (const fs::path& file : path.empty() ? std::set<fs::path>() : LibrariesAt(path)) {
                    if (std::ranges::find(files, file.string()) == files.end()) {
                        files.push_back(file.string());
                    }
                }
            } catch (const fs::filesystem_error& error) {
                Log(armnn::LogSeverity::Warning,
                    fmt::format("the backend path {} can't be read: {}", Printable(path), error.code().message()));
            }
        }
    }
    return files;
}

BackendEntry LoadPlugin(const std::string& file) {
    CheckSymbols(file);
    void* library = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    if (library == nullptr) {
        throw armnn::InvalidArgumentException(dlerror());
    }
    auto* getInfo = reinterpret_cast<const TenonPluginInfo* (*)()>(dlsym(library, kInfoSymbol));
    auto* create = reinterpret_cast<void (*)(void*, void*)>(dlsym(library, kCreateSymbol));
    dlclose(library); // RTLD_NODELETE keeps it in memory
    if (getInfo == nullptr || create == nullptr) {
        throw armnn::InvalidArgumentException("the dynamic linker doesn't find its entry points");
    }

    const TenonPluginInfo* info = nullptr;
    const auto failure = FailureOf([&] { info = getInfo(); });
    Require(!failure, failure.value_or(""));
    CheckCompatibility(info);
    const auto maker = [create](BackendSettings& settings) {
        Backend backend;
        create(&settings, &backend);
        return backend;
    };
    return {info->id, maker, file};
}

} // namespace tenon
