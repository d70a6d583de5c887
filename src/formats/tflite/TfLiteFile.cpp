#include "formats/tflite/TfLiteFile.hpp"

#include "formats/tflite/OperatorNames.hpp"
#include "formats/tflite/PackedIntegers.hpp"
#include "formats/tflite/ReadTfLite.hpp"
#include "formats/tflite/Sparsity.hpp"

#include <algorithm>
#include <map>
#include <utility>

bool tenon::IsTfLite(const ModelBytes& bytes) {
    return bytes.Has(sizeof(flatbuffers::uoffset_t), tflite::ModelIdentifier());
}

namespace tenon::tflite {

TfLiteFile::TfLiteFile(ModelBytes itsBytes) : bytes_(std::move(itsBytes)) {
    const ModelBytes& bytes = bytes_;
    if (bytes.Size() == 0) {
        bytes.Fail("the model is empty");
    }
    if (!IsTfLite(bytes)) {
        bytes.Fail("not a TFLite model: it lacks the identifier {}", ModelIdentifier());
    }
    if (!VerifyFlatBuffer(bytes, bytes.Size(), VerifyModelBuffer)) {
        bytes.Fail("the TFLite model is truncated or damaged: its {} bytes are not a whole FlatBuffer", bytes.Size());
    }

    constexpr unsigned int kVersion = 3;
    model_ = GetModel(bytes.Data());
    if (model_->version() != kVersion) {
        bytes.Fail("the model has TFLite schema version {}; Tenon reads version {}", model_->version(), kVersion);
    }
    subgraph_ = &At(model_->subgraphs(), 0, "subgraph");
}

TfLiteFile TfLiteFile::WithSubgraph(int64_t index) const {
    TfLiteFile other = *this;
    other.subgraphIndex_ = static_cast<size_t>(index);
    other.subgraph_ = &At(model_->subgraphs(), other.subgraphIndex_, "subgraph");
    other.signature_ = nullptr;
    return other;
}

std::vector<const Signature*> TfLiteFile::Signatures() const {
    std::vector<const Signature*> signatures;
    if (model_->signatures() != nullptr) {
        signatures.assign(model_->signatures()->begin(), model_->signatures()->end());
    }
    const auto first = std::ranges::min_element(signatures, {}, [](const Signature* signature) {
        return std::pair(flatbuffers::GetString(signature->name()) != "serving_default", signature->subgraph() != 0);
    });
    if (first != signatures.end()) {
        std::rotate(signatures.begin(), first, first + 1);
    }
    return signatures;
}

TfLiteFile TfLiteFile::WithSignature(const Signature& signature) const {
    TfLiteFile other = WithSubgraph(signature.subgraph());
    other.signature_ = &signature;
    return other;
}

int TfLiteFile::CodeOf(const Operator& op) const {
    const OperatorCode& code = At(model_->operator_codes(), op.opcode_index(), "operator code");
    return std::max<int>(code.short_code(), code.code());
}

bool TfLiteFile::IsCustom(const Operator& op) const { return CodeOf(op) == kCustomCode; }

std::string TfLiteFile::NameOf(const Operator& op) const {
    if (!IsCustom(op)) {
        const std::string name = OperatorName(CodeOf(op));
        const auto hasComplex = [&](const flatbuffers::Vector<int>* tensors) {
            return std::ranges::any_of(Elements(tensors),
                                       [&](int tensor) { return tensor != -1 && IsComplex(tensor); });
        };
        const bool isAlwaysComplex = name == "RFFT2D" || name == "COMPLEX_ABS" || name == "REAL" || name == "IMAG";
        return !isAlwaysComplex && (hasComplex(op.inputs()) || hasComplex(op.outputs())) ? name + " (COMPLEX)" : name;
    }
    return flatbuffers::GetString(model_->operator_codes()->Get(op.opcode_index())->custom_name());
}

void TfLiteFile::RequireWithinFile(size_t offset, size_t size) const {
    if (!bytes_.Contains(offset, size)) {
        bytes_.Fail("the TFLite model is truncated: it needs {} bytes at {}, and has {} in all", size, offset,
                    bytes_.Size());
    }
}

std::vector<uint8_t> TfLiteFile::CustomOptionsOf(const Operator& op) const {
    if (op.custom_options_offset() <= 1) {
        return Elements(op.custom_options());
    }
    RequireWithinFile(op.custom_options_offset(), op.custom_options_size());
    const uint8_t* start = bytes_.Data() + op.custom_options_offset();
    return {start, start + op.custom_options_size()};
}

std::string TfLiteFile::TensorName(int tensor) const { return flatbuffers::GetString(TensorAt(tensor).name()); }

std::string TfLiteFile::TensorLabel(int tensor) const {
    return fmt::format("tensor {} '{}'", tensor, Printable(TensorName(tensor)));
}

DataType TfLiteFile::StoredType(int tensor) const {
    const TensorType type = TensorAt(tensor).type();
    switch (type) {
    case TensorType::Float32:
    case TensorType::Complex64:
        return DataType::Float32;
    case TensorType::Float64:
    case TensorType::Complex128:
        return DataType::Float64;
    case TensorType::Float16:
        return DataType::Float16;
    case TensorType::Int64:
        return DataType::Signed64;
    case TensorType::Int32:
        return DataType::Signed32;
    case TensorType::Int16:
        return DataType::Int16;
    case TensorType::Int8:
    case TensorType::Int4:
    case TensorType::Int2:
        return DataType::Int8;
    case TensorType::UInt8:
    case TensorType::UInt4:
        return DataType::UInt8;
    case TensorType::UInt16:
        return DataType::UInt16;
    case TensorType::UInt32:
        return DataType::UInt32;
    case TensorType::UInt64:
        return DataType::UInt64;
    case TensorType::Bool:
        return DataType::Boolean;
    default:
        const std::string_view name = EnumNameTensorType(type);
        bytes_.Fail("{} has {}", TensorLabel(tensor),
                    name.empty() ? "a type newer than Tenon knows"
                                 : fmt::format("the type {}, which Tenon doesn't have", name));
    }
}

TensorInfo TfLiteFile::TypeOf(int tensor) const {
    const DataType stored = StoredType(tensor);
    TensorInfo info(armnn::TensorShape(armnn::Dimensionality::NotSpecified), stored);

    // Wider integers are never quantized types: as in TFLite, a bias counts in units of its layer's sum.
    const Quantization* quantization = TensorAt(tensor).quantization();
    if (quantization == nullptr ||
        (stored != DataType::Int16 && stored != DataType::Int8 && stored != DataType::UInt8)) {
        return info;
    }
    if (BlocksOf(tensor) != nullptr) {
        return info;
    }
    if (quantization->details_type() != QuantizationDetails::NONE) {
        bytes_.Fail("{} has a custom kind of quantization, or blocks and no elements, which Tenon doesn't read",
                    TensorLabel(tensor));
    }
    const std::vector<float> scales = Elements(quantization->scale());
    if (scales.empty() || scales == std::vector{0.0F}) {
        return info;
    }

    const std::vector<int64_t> offsets = Elements(quantization->zero_point());
    const int64_t offset = offsets.empty() ? 0 : offsets[0];
    if (std::ranges::count(offsets, offset) != std::ssize(offsets) || !std::in_range<int32_t>(offset)) {
        bytes_.Fail("{} has zero points that differ between channels, or don't fit its type", TensorLabel(tensor));
    }
    const DataType signedByte = scales.size() > 1 && offset == 0 ? DataType::QSymmS8 : DataType::QAsymmS8;
    const DataType byte = stored == DataType::UInt8 ? DataType::QAsymmU8 : signedByte;
    info.SetDataType(stored == DataType::Int16 ? DataType::QSymmS16 : byte);
    info.SetQuantizationScales(scales);
    info.SetQuantizationOffset(static_cast<int32_t>(offset));
    if (scales.size() > 1) {
        info.SetQuantizationDim(static_cast<unsigned int>(quantization->quantized_dimension()));
    }
    return info;
}

TensorInfo TfLiteFile::InfoOf(int tensor) const {
    std::vector<int> sizes = Elements(TensorAt(tensor).shape());
    std::ranges::replace(sizes, -1, 1);
    if (IsComplex(tensor)) {
        sizes.push_back(2);
    }
    if (sizes.size() > armnn::MaxNumOfTensorDimensions) {
        bytes_.Fail("{} has {} dimensions; the limit is {}", TensorLabel(tensor), sizes.size(),
                    armnn::MaxNumOfTensorDimensions);
    }
    if (std::ranges::any_of(sizes, [](int size) { return size < 0; })) {
        bytes_.Fail("{} has a dimension without a size", TensorLabel(tensor));
    }
    TensorInfo info = TypeOf(tensor);
    info.SetShape(ShapeOf(Dims(sizes.begin(), sizes.end())));
    return info;
}

const Blockwise* TfLiteFile::BlocksOf(int tensor) const {
    const Quantization* quantization = TensorAt(tensor).quantization();
    const Blockwise* blocks = quantization == nullptr ? nullptr : quantization->details_as_Blockwise();
    return blocks == nullptr || BufferAt(TensorAt(tensor).buffer()).empty() ? nullptr : blocks;
}

bool TfLiteFile::IsComplex(int tensor) const {
    return TensorAt(tensor).type() == TensorType::Complex64 || TensorAt(tensor).type() == TensorType::Complex128;
}

ElementType TfLiteFile::QuantizationOf(int tensor) const {
    const Quantization* quantization = TensorAt(tensor).quantization();
    const std::vector<int64_t> offsets = Elements(quantization == nullptr ? nullptr : quantization->zero_point());
    ElementType type(StoredType(tensor));
    type.scale = ScaleOf(tensor);
    type.offset = offsets.empty() ? 0 : static_cast<int32_t>(offsets[0]);
    return type;
}

float TfLiteFile::ScaleOf(int tensor) const {
    const Quantization* quantization = TensorAt(tensor).quantization();
    const std::vector<float> scales = Elements(quantization == nullptr ? nullptr : quantization->scale());
    return scales.size() == 1 ? scales[0] : 0;
}

std::vector<Port> TfLiteFile::PortsOf(const flatbuffers::Vector<int>* tensors, bool areInputs) const {
    std::map<uint32_t, std::string> aliases;
    if (signature_ != nullptr) {
        const auto* names = areInputs ? signature_->inputs() : signature_->outputs();
        for (size_t index = 0; names != nullptr && index < names->size(); ++index) {
            const SignatureName& name = At(names, index, "name");
            aliases.emplace(name.tensor(), flatbuffers::GetString(name.name()));
        }
    }
    std::vector<Port> ports;
    std::map<TensorId, uint32_t> timesListed;
    for (const int tensor : Elements(tensors)) {
        const auto id = static_cast<TensorId>(tensor);
        // The binding id is Arm NN's, which programs rely on. A file may list a tensor twice.
        const uint32_t binding = id * 256 + timesListed[id]++;
        ports.push_back({TensorName(tensor), static_cast<armnn::LayerBindingId>(binding), id, {}, aliases[id]});
    }
    return ports;
}

std::vector<Port> TfLiteFile::Inputs() const {
    std::vector<Port> ports = PortsOf(subgraph_->inputs(), true);
    for (Port& port : ports) {
        const auto tensor = static_cast<int>(port.tensor);
        port.info = InfoOf(tensor);
        const std::vector<int> sizes = Elements(TensorAt(tensor).shape());
        const std::vector<int> signature = Elements(TensorAt(tensor).shape_signature());
        for (size_t axis = 0; axis < sizes.size(); ++axis) {
            if (sizes[axis] < 0 || (signature.size() == sizes.size() && signature[axis] < 0)) {
                port.freeAxes.push_back(axis);
            }
        }
    }
    return ports;
}

std::vector<Port> TfLiteFile::Outputs() const { return PortsOf(subgraph_->outputs(), false); }

std::string_view TfLiteFile::BufferAt(size_t index) const {
    if (const auto* borrowed = bytes_.Borrowed()) {
        if (index >= borrowed->size()) {
            bytes_.Fail("the model needs buffer {}, and is given {}", index, borrowed->size());
        }
        return (*borrowed)[index];
    }
    const Buffer& buffer = At(model_->buffers(), index, "buffer");
    const std::string_view file(reinterpret_cast<const char*>(bytes_.Data()), bytes_.Size());
    if (buffer.offset() > 1) {
        RequireWithinFile(buffer.offset(), buffer.size());
        return file.substr(buffer.offset(), buffer.size());
    }
    if (buffer.data() == nullptr) {
        return file.substr(0, 0);
    }
    return {reinterpret_cast<const char*>(buffer.data()->Data()), buffer.data()->size()};
}

std::shared_ptr<const void> TfLiteFile::ConstantOf(int tensor) const {
    const Tensor& declared = TensorAt(tensor);

    if (declared.external_buffer() != 0) {
        bytes_.Fail("{} is stored in another file, which Tenon doesn't read", TensorLabel(tensor));
    }

    const bool hasBuffer = declared.buffer() != 0 || (model_->buffers() != nullptr && model_->buffers()->size() > 0);
    const std::string_view buffer = hasBuffer ? BufferAt(declared.buffer()) : std::string_view();
    const uint8_t* start = buffer.empty() ? bytes_.Data() : reinterpret_cast<const uint8_t*>(buffer.data());
    const size_t size = buffer.size();
    const TensorInfo info = InfoOf(tensor);
    const size_t each = IntegersInByte(declared.type());
    const size_t needed = DivideUp(std::min(ByteCount(info), kMaxTensorBytes * 8), each);
    if (declared.sparsity() != nullptr) {
        if (each > 1) {
            bytes_.Fail("{} is sparse and has integers of under 8 bits, which Tenon doesn't read", TensorLabel(tensor));
        }
        return Densify(*declared.sparsity(), info, {start, size});
    }
    if (size == 0 && needed > 0) {
        return nullptr;
    }
    if (size < needed || ByteCount(info) > kMaxTensorBytes) {
        bytes_.Fail("{} is {}, but its buffer has {} bytes", TensorLabel(tensor), ToString(info), size);
    }
    if (each > 1) {
        return UnpackIntegers(start, each, info);
    }
    return bytes_.Borrowed() != nullptr ? bytes_.BorrowedConstant(start, info)
                                        : bytes_.Constant(static_cast<size_t>(start - bytes_.Data()), info);
}

} // namespace tenon::tflite
