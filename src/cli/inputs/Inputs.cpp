#include "Inputs.hpp"

#include "Image.hpp"
#include "Npy.hpp"
#include "OtherFormats.hpp"
#include "RandomInput.hpp"
#include "Text.hpp"

#include <tenon/Files.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <optional>
#include <random>

namespace tenon::cli {
namespace {

std::string ListInputs(const std::vector<Port>& ports) {
    std::vector<std::string> texts(ports.size());
    std::ranges::transform(ports, texts.begin(), [](const Port& port) {
        return fmt::format("'{}' {}", Printable(port.name), ToString(port));
    });
    return fmt::format("the model has {} input{}{}{}", ports.size(), ports.size() == 1 ? "" : "s",
                       ports.empty() ? "" : ": ", fmt::join(texts, ", "));
}

/// Each port's file. Both a name and a path may have '=' in them.
std::vector<std::optional<std::string>> Assign(const std::vector<Port>& ports,
                                               const std::vector<std::string>& arguments) {
    std::vector<std::optional<std::string>> paths(ports.size());
    std::vector<std::string> unnamed;
    for (const std::string& argument : arguments) {
        std::error_code ignored;
        if (argument.find('=') == std::string::npos || std::filesystem::exists(argument, ignored)) {
            unnamed.push_back(argument);
            continue;
        }
        const auto isPrefix = [&](const std::string& name) { return argument.starts_with(name + "="); };
        auto port = std::ranges::find_if(ports, isPrefix, &Port::name);
        port = port == ports.end() && argument[0] != '=' ? std::ranges::find_if(ports, isPrefix, &Port::alias) : port;
        if (port == ports.end()) {
            throw WrongCall(
                fmt::format("'{}' is no file, and names no input; {}", Printable(argument), ListInputs(ports)));
        }
        std::optional<std::string>& path = paths[static_cast<size_t>(port - ports.begin())];
        if (path) {
            throw WrongCall(fmt::format("the input '{}' is given twice", Printable(port->name)));
        }
        path = argument.substr((isPrefix(port->name) ? port->name : port->alias).size() + 1);
    }
    for (const std::string& argument : unnamed) {
        const auto vacant = std::find(paths.begin(), paths.end(), std::nullopt);
        if (vacant == paths.end()) {
            throw WrongCall(fmt::format("{} files are given with -i, but {}", arguments.size(), ListInputs(ports)));
        }
        *vacant = argument;
    }
    return paths;
}

/// Raw bytes could start like anything, so only they go by the file's name.
bool IsRaw(const std::filesystem::path& path) {
    return path.extension() == ".bin" || path.extension() == ".BIN" || path.extension() == ".raw";
}

Array ReadInput(const Destination& destination, const InputOptions& options, const PortMetadata& stated) {
    const AlignedVector<char> content = ReadFile(destination.path);
    const std::string_view bytes(content.data(), content.size());
    const TensorInfo& info = destination.port.info;

    if (IsRaw(destination.path)) {
        if (bytes.size() != info.GetNumBytes()) {
            destination.Mismatch(
                fmt::format("{} bytes, and not {}{}", bytes.size(), info.GetNumBytes(), destination.HintOnFreeSizes()));
        }
        return Array::FromBytes(info, bytes.data(), bytes.size());
    }
    if (bytes.empty() && info.GetNumElements() > 0) {
        destination.Fail("the file is empty");
    }
    if (IsImage(bytes)) {
        return ReadImage(bytes, destination, options.pixels, stated);
    }
    RefuseOtherFormats(bytes, destination);
    if (IsNpy(bytes) || destination.path.ends_with(".npy")) {
        return ReadNpy(bytes, destination);
    }
    return ReadNumbers(bytes, destination);
}

/// Raw bytes and text give only a count of elements, which decides an input's size if just one is free.
std::optional<Dims> ShapeForCount(std::string_view bytes, const Destination& destination) {
    const Port& port = destination.port;
    if (port.freeAxes.size() != 1 || destination.path.ends_with(".npy")) {
        return std::nullopt;
    }
    const bool isRaw = IsRaw(destination.path);
    if (!isRaw) {
        RefuseOtherFormats(bytes, destination);
    }
    const size_t count =
        isRaw ? bytes.size() / GetDataTypeSize(port.info.GetDataType()) : CountNumbers(bytes, destination);
    Dims dims = DimsOf(port.info);
    dims[port.freeAxes[0]] = 1;
    const size_t forEach = ElementCount(dims);
    if (count == 0 || forEach == 0 || count % forEach != 0) {
        return std::nullopt;
    }
    dims[port.freeAxes[0]] = count / forEach;
    return dims;
}

} // namespace

std::string PathIn(const std::string& argument) {
    std::error_code ignored;
    for (size_t start = 0; start < argument.size(); start = std::min(argument.find('=', start), argument.size()) + 1) {
        if (std::filesystem::exists(argument.substr(start), ignored)) {
            return argument.substr(start);
        }
    }
    return "";
}

InputShapes ShapesOfFiles(const std::vector<Port>& ports, const InputOptions& options) {
    const std::vector<std::optional<std::string>> paths = Assign(ports, options.files);
    InputShapes shapes;
    for (size_t index = 0; index < ports.size(); ++index) {
        const Port& port = ports[index];
        const std::string path = paths[index].value_or("");
        std::error_code ignored;
        const bool mayResize = !port.freeAxes.empty() || (port.takesAnyBatch && path.ends_with(".npy"));
        if (!mayResize || !std::filesystem::is_regular_file(path, ignored)) {
            continue; // a pipe can be read only once
        }
        const AlignedVector<char> content = ReadFile(path);
        const std::string_view bytes(content.data(), content.size());
        const Destination destination{path, port, options.values};
        if (IsRaw(path) || !(IsNpy(bytes) || IsImage(bytes))) {
            if (const std::optional<Dims> dims = ShapeForCount(bytes, destination)) {
                shapes.emplace(port.name, *dims);
            }
            continue;
        }

        Dims dims = IsNpy(bytes) ? ShapeOfNpy(bytes, destination) : ShapeForImage(bytes, destination);
        if (dims.size() + 1 == DimsOf(port.info).size()) {
            dims.insert(dims.begin(), 1); // one item of a batch
        }
        if (port.Allows(dims)) {
            shapes.emplace(port.name, dims);
        } else if (ElementCount(dims) != port.info.GetNumElements()) {
            destination.Mismatch("the shape " + ToString(dims));
        }
    }
    return shapes;
}

std::vector<Array> ReadInputs(const Model& model, const InputOptions& options, Missing missing) {
    const std::vector<Port>& ports = model.Inputs();
    const std::vector<PortMetadata>& stated = model.Metadata().inputs;
    const std::vector<std::optional<std::string>> paths = Assign(ports, options.files);
    std::mt19937 random; // NOLINT(cert-msc32-c,cert-msc51-cpp): each call is to get the same inputs
    std::vector<Array> inputs;
    for (size_t index = 0; index < ports.size(); ++index) {
        const Port& port = ports[index];
        const std::optional<std::string>& path = paths[index];
        if (!path && missing == Missing::IsAnError) {
            throw WrongCall(
                fmt::format("the input '{}' needs a file, given with -i; {}", Printable(port.name), ListInputs(ports)));
        }
        inputs.push_back(
            path ? ReadInput({*path, port, options.values}, options, stated.empty() ? PortMetadata() : stated[index])
                 : RandomInput(port, model.Report(), random));
    }
    return inputs;
}

} // namespace tenon::cli
