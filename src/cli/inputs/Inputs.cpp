#include "Inputs.hpp"

#include "Audio.hpp"
#include "Npy.hpp"
#include "OtherFormats.hpp"
#include "RandomInput.hpp"

#include <tenon/Files.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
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

/// Raw bytes and text give only a count of elements, which decides an input's size if just one is free.
std::optional<Dims> ShapeForCount(size_t count, const Port& port) {
    if (port.freeAxes.size() != 1) {
        return std::nullopt;
    }
    Dims dims = DimsOf(port.info);
    dims[port.freeAxes[0]] = 1;
    const size_t forEach = ElementCount(dims);
    if (count == 0 || forEach == 0 || count % forEach != 0) {
        return std::nullopt;
    }
    dims[port.freeAxes[0]] = count / forEach;
    return dims;
}

/// A number among the metadata's entries, or 0.
size_t StatedNumber(const Model& model, const std::string& key) {
    size_t number = 0;
    if (const auto entry = model.Metadata().entries.find(key); entry != model.Metadata().entries.end()) {
        std::from_chars(entry->second.data(), entry->second.data() + entry->second.size(), number);
    }
    return number;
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

InputFiles::InputFiles(std::vector<Port> ports, InputOptions options)
    : ports_(std::move(ports)), options_(std::move(options)), files_(ports_.size()) {
    for (size_t index = 0; const std::optional<std::string>& path : Assign(ports_, options_.files)) {
        if (path) {
            files_[index] = File{*path, Read({*path, ports_[index], options_.values})};
        }
        ++index;
    }
}

InputFiles::Content InputFiles::Read(const Destination& destination) {
    AlignedVector<char> content = ReadFile(destination.path);
    const std::string_view bytes(content.data(), content.size());
    if (IsRaw(destination.path)) {
        return RawBytes{std::move(content)};
    }
    if (bytes.empty() && destination.port.info.GetNumElements() > 0 && destination.port.freeAxes.empty()) {
        destination.Fail("the file is empty");
    }
    if (IsImage(bytes)) {
        return std::make_shared<const Picture>(DecodeImage(bytes, destination));
    }
    if (IsWav(bytes)) {
        try {
            return DecodeWav(bytes);
        } catch (const std::runtime_error& error) {
            destination.Fail(error.what());
        }
    }
    RefuseOtherFormats(bytes, destination);
    if (IsNpy(bytes) || destination.path.ends_with(".npy")) {
        return NpyBytes{std::move(content)};
    }
    return ParseNumbers(bytes, destination);
}

std::optional<Dims> InputFiles::ShapeFor(const File& file, const Port& port) const {
    const Destination destination{file.path, port, options_.values};
    if (const auto* raw = std::get_if<RawBytes>(&file.content)) {
        return ShapeForCount(raw->bytes.size() / GetDataTypeSize(port.info.GetDataType()), port);
    }
    if (const auto* text = std::get_if<NumbersInText>(&file.content)) {
        return ShapeForCount(text->numbers.size(), port);
    }
    if (const auto* sound = std::get_if<Sound>(&file.content)) {
        return ShapeForSound(*sound, destination);
    }
    const auto* npy = std::get_if<NpyBytes>(&file.content);
    Dims dims = npy != nullptr ? ShapeOfNpy(npy->View(), destination)
                               : ShapeForImage(*std::get<SharedPicture>(file.content), destination);
    if (dims.size() + 1 == DimsOf(port.info).size()) {
        dims.insert(dims.begin(), 1); // one item of a batch
    }
    if (!port.Allows(dims) && ElementCount(dims) != port.info.GetNumElements()) {
        destination.Mismatch("the shape " + ToString(dims));
    }
    return port.Allows(dims) ? std::optional(dims) : std::nullopt;
}

InputShapes InputFiles::Shapes() const {
    InputShapes shapes;
    for (size_t index = 0; index < ports_.size(); ++index) {
        const Port& port = ports_[index];
        const std::optional<File>& file = files_[index];
        if (!file ||
            (port.freeAxes.empty() && !(port.takesAnyBatch && std::holds_alternative<NpyBytes>(file->content)))) {
            continue;
        }
        if (const std::optional<Dims> dims = ShapeFor(*file, port)) {
            shapes.emplace(port.name, *dims);
        }
    }
    return shapes;
}

/// Some models are told the rate in an input, and take any of several.
size_t InputFiles::WantedRate(const Model& model) const {
    for (size_t index = 0; index < ports_.size(); ++index) {
        const Port& port = model.Inputs()[index];
        const bool isRate = port.IsNamed("sr") || port.IsNamed("sample_rate") || port.IsNamed("sampling_rate");
        if (isRate && port.info.GetNumElements() == 1 && files_[index] &&
            !std::holds_alternative<Sound>(files_[index]->content)) {
            const double rate = ArrayFor(*files_[index], model, index).ToDoubles()[0];
            return rate >= 1 && rate <= UINT32_MAX ? static_cast<size_t>(rate) : 0;
        }
    }
    return options_.sampleRate != 0 ? options_.sampleRate : StatedNumber(model, "sample_rate");
}

Array InputFiles::ArrayFor(const File& file, const Model& model, size_t input) const {
    const Destination destination{file.path, model.Inputs()[input], options_.values};
    const std::vector<PortMetadata>& described = model.Metadata().inputs;
    const PortMetadata stated = described.empty() ? PortMetadata() : described[input];
    if (const auto* picture = std::get_if<SharedPicture>(&file.content)) {
        return ArrayOfImage(**picture, destination, options_.pixels, stated);
    }
    if (const auto* sound = std::get_if<Sound>(&file.content)) {
        const WantedSound wanted{.rate = WantedRate(model), .channels = StatedNumber(model, "audio_channels")};
        return ArrayOfSound(*sound, destination, wanted, options_.pixels, stated);
    }
    if (const auto* npy = std::get_if<NpyBytes>(&file.content)) {
        return ReadNpy(npy->View(), destination);
    }
    if (const auto* text = std::get_if<NumbersInText>(&file.content)) {
        return ArrayOfNumbers(*text, destination);
    }
    const AlignedVector<char>& bytes = std::get<RawBytes>(file.content).bytes;
    const TensorInfo& info = destination.port.info;
    if (bytes.size() != info.GetNumBytes()) {
        destination.Mismatch(
            fmt::format("{} bytes, and not {}{}", bytes.size(), info.GetNumBytes(), destination.HintOnFreeSizes()));
    }
    return Array::FromBytes(info, bytes.data(), bytes.size());
}

std::vector<Array> InputFiles::Arrays(const Model& model, Missing missing) const {
    const std::vector<Port>& ports = model.Inputs();
    std::mt19937 random; // NOLINT(cert-msc32-c,cert-msc51-cpp): each call is to get the same inputs
    std::vector<Array> inputs;
    for (size_t index = 0; index < ports.size(); ++index) {
        const Port& port = ports[index];
        const std::optional<File>& file = files_.at(index);
        if (!file && missing == Missing::IsAnError) {
            throw WrongCall(
                fmt::format("the input '{}' needs a file, given with -i; {}", Printable(port.name), ListInputs(ports)));
        }
        inputs.push_back(file ? ArrayFor(*file, model, index) : RandomInput(port, model.Report(), random));
    }
    return inputs;
}

std::optional<Photo> InputFiles::FirstPhoto() const {
    for (size_t index = 0; index < files_.size(); ++index) {
        if (const auto* picture = files_[index] ? std::get_if<SharedPicture>(&files_[index]->content) : nullptr) {
            Photo photo{.stored = *picture, .input = index, .width = (*picture)->width, .height = (*picture)->height};
            if (photo.stored->orientation.swapsAxes) {
                std::swap(photo.width, photo.height);
            }
            return photo;
        }
    }
    return std::nullopt;
}

} // namespace tenon::cli
