#include "formats/tflite/OutlineTfLite.hpp"

#include "formats/import/ModelSource.hpp"
#include "formats/tflite/ReadMetadata.hpp"

#include <algorithm>

namespace tenon {
namespace {

PortOutline OutlineOfTensor(const tflite::TfLiteFile& file, int index) {
    PortOutline port{.name = file.TensorName(index)}; // which checks the index
    const tflite::Tensor& tensor = *file.Main().tensors()->Get(static_cast<flatbuffers::uoffset_t>(index));
    try {
        port.type = NameOf(file.TypeOf(index).GetDataType());
    } catch (const armnn::Exception&) {
        port.type = tflite::EnumNameTensorType(tensor.type());
    }
    std::vector<std::string>& sizes = port.sizes.emplace();
    const std::vector<int> declared = Elements(tensor.shape_signature());
    for (const int size : declared.empty() ? Elements(tensor.shape()) : declared) {
        sizes.push_back(size < 0 ? "?" : std::to_string(size));
    }
    return port;
}

std::vector<PortOutline>
OutlinesOfTensors(const tflite::TfLiteFile& file, const flatbuffers::Vector<int>* tensors,
                  const flatbuffers::Vector<flatbuffers::Offset<tflite::SignatureName>>* aliases) {
    std::vector<PortOutline> ports;
    for (const int tensor : Elements(tensors)) {
        ports.push_back(OutlineOfTensor(file, tensor));
        for (flatbuffers::uoffset_t alias = 0; aliases != nullptr && alias < aliases->size(); ++alias) {
            if (aliases->Get(alias)->tensor() == static_cast<uint32_t>(tensor)) {
                ports.back().alias = flatbuffers::GetString(aliases->Get(alias)->name());
            }
        }
    }
    return ports;
}

} // namespace

ModelOutline OutlineTfLite(const ModelBytes& bytes, const std::string& signature) {
    const tflite::TfLiteFile whole(bytes);
    const std::vector<const tflite::Signature*> signatures = whole.Signatures();
    std::vector<std::string> names(signatures.size());
    std::ranges::transform(signatures, names.begin(),
                           [](const auto* one) { return flatbuffers::GetString(one->name()); });
    const size_t place = FindSignature(names, signature, bytes.Origin());
    if (signatures.empty()) {
        return {OutlinesOfTensors(whole, whole.Main().inputs(), nullptr),
                OutlinesOfTensors(whole, whole.Main().outputs(), nullptr), tflite::ReadMetadata(whole)};
    }
    const tflite::Signature& chosen = *signatures[place];
    const tflite::TfLiteFile file = whole.WithSignature(chosen);
    return {OutlinesOfTensors(file, file.Main().inputs(), chosen.inputs()),
            OutlinesOfTensors(file, file.Main().outputs(), chosen.outputs()), tflite::ReadMetadata(file)};
}

} // namespace tenon
