#include "formats/onnx/OnnxFile.hpp"

#include "formats/onnx/Subgraphs.hpp"
#include "ops/Arguments.hpp"
#include "ops/Inference.hpp"
#include "system/LimitChecks.hpp"

#include <tenon/Cancellation.hpp>
#include <tenon/Elements.hpp>

#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <google/protobuf/text_format.h>

#include <algorithm>
#include <charconv>
#include <filesystem>
#include <unordered_set>

namespace tenon::onnx {
namespace {

constexpr int64_t kOldestOpset = 7; // before it, operators broadcast and train by other rules
constexpr int64_t kNewestOpset = 29;
constexpr int kDeepestNesting = 100; // as protobuf's binary parser has it

bool IsOwnDomain(const std::string& domain) { return domain.empty() || domain == "ai.onnx"; }

/// ONNX's tools stamp a model with the last opset that changed its operators, and the meaning of these never has.
bool SuitsAnyOpset(const NodeProto& node) {
    constexpr std::string_view kUnchanged[] = {
        "Abs",    "Constant", "Conv", "Exp",  "Flatten", "GlobalAveragePool", "GlobalMaxPool", "Identity", "Log",
        "MatMul", "Neg",      "Not",  "Relu", "Shape",   "Sigmoid",           "Size",          "Softmax",  "Sqrt",
        "Tanh",   "Transpose"};
    return !IsOwnDomain(node.domain()) || std::ranges::count(kUnchanged, node.op_type()) > 0;
}

struct FirstError final : google::protobuf::io::ErrorCollector {
    void AddError(int line, int /*column*/, const std::string& message) override {
        text = text.empty() ? fmt::format("line {}: {}", line + 1, message) : text;
    }
    std::string text;
};

/// The parser copies all that it reads, so the file's own pages can go as soon as it has passed them.
class ReleasingStream final : public google::protobuf::io::ZeroCopyInputStream {
public:
    explicit ReleasingStream(const ModelBytes& bytes)
        : bytes_(bytes), blocks_(bytes.Data(), static_cast<int>(bytes.Size()), kBlockBytes) {}

    bool Next(const void** data, int* size) override {
        CheckCancelled();
        if (ByteCount() >= kBlockBytes) {
            bytes_.Release(static_cast<size_t>(ByteCount() - kBlockBytes), kBlockBytes);
        }
        return blocks_.Next(data, size);
    }
    void BackUp(int count) override { blocks_.BackUp(count); }
    bool Skip(int count) override { return blocks_.Skip(count); }
    int64_t ByteCount() const override { return blocks_.ByteCount(); }

private:
    static constexpr int kBlockBytes = 2 << 20;

    const ModelBytes& bytes_;
    google::protobuf::io::ArrayInputStream blocks_;
};

/// Exporters also write "?" and "None" for a size that is free, and mean no two of those to be equal.
bool IsName(const std::string& text) {
    const auto isMark = [](unsigned char letter) {
        return std::ispunct(letter) != 0 || letter == ' ' || letter == '1';
    };
    return text != "None" && !std::ranges::all_of(text, isMark);
}

bool IsWithin(const std::filesystem::path& file, const std::filesystem::path& folder) {
    return !folder.empty() &&
           std::mismatch(folder.begin(), folder.end(), file.begin(), file.end()).first == folder.end();
}

size_t CountFrom(const std::string& text) {
    size_t count = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), count);
    Require(error == std::errc() && end == text.data() + text.size(), "'{}' is not a number of bytes", Printable(text));
    return count;
}

TensorInfo HeldInfoOf(const TensorProto& tensor) {
    const std::vector<uint32_t> sizes = AllUnsigned({tensor.dims().begin(), tensor.dims().end()}, "a size");
    TensorInfo info(ShapeOf({sizes.begin(), sizes.end()}), TypeOf(tensor.data_type()));
    CheckTensorLimits(DimsOf(info), info.GetDataType(), "it");
    return info;
}

std::shared_ptr<const void> Owning(const Array& values) { return CopyConstant(values.Data(), values.Bytes()); }

template <typename Field>
Array FromField(const TensorInfo& info, const Field& field) {
    Require(static_cast<size_t>(field.size()) == ElementCount(DimsOf(info)), "it is {}, but has {} values",
            ToString(info), field.size());
    Array values(info);
    // Halves are listed by their bits.
    const ElementType type(info.GetDataType() == DataType::Float16 ? DataType::Int16 : info.GetDataType());
    for (size_t index = 0; const auto value : field) {
        if constexpr (std::is_integral_v<decltype(value)>) {
            type.StoreInteger(values.Data(), index++, static_cast<int64_t>(value), ConvertPolicy::Wrap);
        } else {
            type.StoreReal(values.Data(), index++, value);
        }
    }
    return values;
}

} // namespace

OnnxFile::OnnxFile(const ModelBytes& bytes, bool isText) : place_(bytes.Origin(), {}), constants_(bytes.Constants()) {
    if (bytes.Size() > INT32_MAX) {
        bytes.Fail("an ONNX file can't have more than 2 GiB; save the weights as external data");
    }
    if (isText) {
        FirstError error;
        google::protobuf::TextFormat::Parser parser;
        parser.RecordErrorsTo(&error);
        parser.SetRecursionLimit(kDeepestNesting);
        const size_t mark = bytes.Has(0, "\xEF\xBB\xBF") ? 3 : 0;
        if (!parser.ParseFromString({bytes.Data() + mark, bytes.Data() + bytes.Size()}, &model_)) {
            bytes.Fail("not an ONNX model in protobuf's text form: {}", Printable(error.text));
        }
    } else if (ReleasingStream stream(bytes); !model_.ParseFromZeroCopyStream(&stream)) {
        bytes.Fail("the ONNX model is damaged or cut short");
    }
    if (MainGraph().output().empty() || model_.opset_import().empty()) {
        bytes.Fail("the ONNX model has no {}; it may be cut short", MainGraph().output().empty() ? "output" : "opset");
    }
    try {
        InlineFunctions(model_);
    } catch (const armnn::Exception& error) {
        bytes.Fail("{}", FaultOrRethrow(error));
    }
    if (Opset() > kNewestOpset) {
        bytes.Fail("the model has opset {}, and the newest that Tenon reads is {}", Opset(), kNewestOpset);
    }
    if (Opset() < kOldestOpset && !std::ranges::all_of(MainGraph().node(), SuitsAnyOpset)) {
        bytes.Fail(
            "the model has opset {}, and the oldest that Tenon reads is {}; onnx.version_converter can upgrade it",
            Opset(), kOldestOpset);
    }
    if (!MainGraph().sparse_initializer().empty()) {
        bytes.Fail("sparse initializers are not supported");
    }

    std::unordered_set<std::string_view> taken;
    for (TensorProto& tensor : *model_.mutable_graph()->mutable_initializer()) {
        taken.insert(tensor.name());
        if (tensor.has_raw_data()) {
            const auto raw = std::make_shared<const std::string>(std::move(*tensor.mutable_raw_data()));
            constants_->Memory().Own({raw, raw->data()}, raw->size(), ConstantMemory::Counted::No);
            raw_.emplace(&tensor, raw);
        }
        OpenDataOf(tensor);
    }
    for (const ::onnx::ValueInfoProto& input : MainGraph().input()) {
        try {
            if (taken.insert(input.name()).second) {
                inputs_.push_back(PortOf(input));
                narrowInputs_.push_back(FindNarrowType(input.type().tensor_type().elem_type()));
            }
        } catch (const armnn::Exception& error) {
            bytes.Fail("the input '{}': {}", Printable(input.name()), error.what());
        }
    }
}

int64_t OnnxFile::Opset(const std::string& domain) const {
    for (const auto& imported : model_.opset_import()) {
        if (imported.domain() == domain || (IsOwnDomain(domain) && IsOwnDomain(imported.domain()))) {
            return imported.version();
        }
    }
    return 0;
}

Port OnnxFile::PortOf(const ::onnx::ValueInfoProto& input) const {
    const auto& tensor = input.type().tensor_type();
    Require(input.type().has_tensor_type(), "it is not a tensor, and no other kind is supported");
    Require(tensor.has_shape(), "the model doesn't say how many dimensions it has");
    Port port{input.name(), static_cast<armnn::LayerBindingId>(inputs_.size()), 0, {}};
    Dims dims;
    for (const auto& dimension : tensor.shape().dim()) {
        const bool isFree = !dimension.has_dim_value() || dimension.dim_value() < 0;
        if (isFree) {
            port.freeAxes.push_back(dims.size());
            port.sizeNames.resize(static_cast<size_t>(tensor.shape().dim_size()));
            port.sizeNames[dims.size()] = IsName(dimension.dim_param()) ? dimension.dim_param() : "";
        }
        dims.push_back(isFree ? 1 : Unsigned(dimension.dim_value(), "a size"));
    }
    port.info = {ShapeOf(dims), TypeOf(tensor.elem_type())};
    return port;
}

/// Now, since a model may be read again when its files have gone. A fault is reported if the tensor is used.
void OnnxFile::OpenDataOf(const TensorProto& tensor) const {
    for (const auto& entry : tensor.external_data()) {
        try {
            if (entry.key() == "location" && tensor.data_location() == TensorProto::EXTERNAL) {
                ExternalFile(entry.value());
            }
        } catch (const armnn::Exception&) {
            return;
        }
    }
}

/// A model hub's cache links both files into a folder of its own, so the folder of the model's real file counts too.
const ModelBytes& OnnxFile::ExternalFile(const std::string& location) const {
    namespace fs = std::filesystem;
    if (!external_.contains(location)) {
        Require(!place_.Origin().empty(), "it is external data, which only a model that is read from a file can have");
        std::error_code error;
        const fs::path model = fs::absolute(place_.Origin(), error);
        const fs::path relative = fs::path(location).lexically_normal();
        const fs::path file = fs::weakly_canonical(model.parent_path() / relative, error);
        Require(relative.is_relative() && !relative.empty() && *relative.begin() != ".." &&
                    location.find('\0') == std::string::npos &&
                    (IsWithin(file, fs::canonical(model.parent_path(), error)) ||
                     IsWithin(file, fs::canonical(model, error).parent_path())),
                "its external data '{}' is outside the model's folder", Printable(location));
        Require(fs::is_regular_file(file, error), "its external data '{}' is not beside the model",
                Printable(location));
        external_.emplace(location, ModelBytes::Open(file, constants_));
    }
    return external_.at(location);
}

std::shared_ptr<const void> OnnxFile::RawBytes(const TensorProto& tensor, const TensorInfo& info, size_t size) const {
    if (tensor.data_location() == TensorProto::EXTERNAL) {
        std::map<std::string, std::string> entries = {{"offset", "0"}, {"length", std::to_string(size)}};
        for (const auto& entry : tensor.external_data()) {
            entries[entry.key()] = entry.value();
        }
        const ModelBytes& file = ExternalFile(entries["location"]);
        const size_t offset = CountFrom(entries["offset"]);
        Require(CountFrom(entries["length"]) == size && file.Contains(offset, size),
                "its {} bytes are not all in '{}', which may be cut short", size, Printable(entries["location"]));
        return size == ByteCount(info) && size > 0 ? file.Constant(offset, info)
                                                   : CopyConstant(file.Data() + offset, size);
    }
    if (!tensor.has_raw_data()) {
        return nullptr;
    }
    const auto taken = raw_.find(&tensor);
    const std::string& bytes = taken == raw_.end() ? tensor.raw_data() : *taken->second;
    Require(bytes.size() == size, "it is {}, but has {} bytes", ToString(info), bytes.size());
    return taken == raw_.end() ? CopyConstant(bytes.data(), size)
                               : std::shared_ptr<const void>(taken->second, bytes.data());
}

Operand OnnxFile::Decode(const TensorProto& tensor) const {
    Operand stored = Stored(tensor);
    const NarrowType* narrow = FindNarrowType(tensor.data_type());
    if (narrow == nullptr) {
        return stored;
    }
    const TensorInfo info = HeldInfoOf(tensor);
    const auto widen = [&] { return Widen(*narrow, constants_->Memory().Read(stored).get(), info); };
    return {0, info, constants_->Computed(TypeName(narrow->number) + ToString(info), {stored}, widen)};
}

Operand OnnxFile::Stored(const TensorProto& tensor) const {
    TensorInfo info = HeldInfoOf(tensor);
    if (const NarrowType* narrow = FindNarrowType(tensor.data_type())) {
        const size_t count = info.GetNumElements();
        info = narrow->bits == 16
                   ? TensorInfo(ShapeOf({count}), DataType::UInt16)
                   : TensorInfo(ShapeOf({DivideUp(count * static_cast<size_t>(narrow->bits), size_t{8})}),
                                DataType::UInt8);
    }
    if (const std::shared_ptr<const void> raw = RawBytes(tensor, info, ByteCount(info))) {
        return {0, info, raw};
    }
    switch (tensor.data_type()) {
    case TensorProto::FLOAT:
        return {0, info, Owning(FromField(info, tensor.float_data()))};
    case TensorProto::DOUBLE:
        return {0, info, Owning(FromField(info, tensor.double_data()))};
    case TensorProto::UINT32:
    case TensorProto::UINT64:
        return {0, info, Owning(FromField(info, tensor.uint64_data()))};
    case TensorProto::INT64:
        return {0, info, Owning(FromField(info, tensor.int64_data()))};
    default:
        return {0, info, Owning(FromField(info, tensor.int32_data()))};
    }
}

std::string OnnxFile::Serialized() const {
    ::onnx::ModelProto whole = model_;
    for (int index = 0; index < MainGraph().initializer_size(); ++index) {
        const TensorProto& own = MainGraph().initializer(index);
        TensorProto& copy = *whole.mutable_graph()->mutable_initializer(index);
        if (own.data_location() == TensorProto::EXTERNAL) {
            const Operand decoded = Stored(own);
            copy.set_raw_data(decoded.constant.get(), decoded.info.GetNumBytes());
            copy.clear_data_location();
            copy.clear_external_data();
        } else if (const auto raw = raw_.find(&own); raw != raw_.end()) {
            copy.set_raw_data(*raw->second);
        }
    }
    if (whole.ByteSizeLong() > INT32_MAX) {
        place_.Fail("the model is past 2 GiB, and can't be one ONNX file");
    }
    return whole.SerializeAsString();
}

std::string FullName(const NodeProto& node) {
    return IsOwnDomain(node.domain()) ? node.op_type() : node.domain() + "." + node.op_type();
}

} // namespace tenon::onnx
