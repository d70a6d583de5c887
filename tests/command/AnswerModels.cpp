#include "AnswerModels.hpp"

#include "TfLiteMetadata.hpp"

namespace test {
namespace {

namespace meta = tflite::meta;
using NamedInfos = std::vector<std::pair<std::string, TensorInfo>>;

/// 40 pixels wide and 20 high.
TensorInfo ImageInfo() { return {{1, 20, 40, 3}, DataType::UInt8}; }

TensorInfo FloatInfo(const TensorShape& shape) { return {shape, DataType::Float32}; }

/// Describes `count` ports, of which the first has these properties.
template <typename Properties>
void DescribeFirstPort(TfLiteWriter& writer, bool isInput, size_t count, Properties properties) {
    meta::ModelNotesT notes;
    meta::SubgraphNotesT& subgraph = *notes.subgraphs.emplace_back(std::make_unique<meta::SubgraphNotesT>());
    auto& ports = isInput ? subgraph.inputs : subgraph.outputs;
    while (ports.size() < count) {
        ports.push_back(std::make_unique<meta::TensorNotesT>());
    }
    ports[0]->content = std::make_unique<meta::ContentT>();
    ports[0]->content->properties.Set(std::move(properties));
    AddNotes(writer, notes);
}

/// Takes an image, which it ignores, and then its outputs.
std::vector<uint8_t> BesideImage(const NamedInfos& infos, TfLiteWriter writer = {}) {
    std::vector<int> inputs = {writer.Tensor("image", ImageInfo())};
    for (const auto& [name, info] : infos) {
        inputs.push_back(writer.Tensor(name, info));
    }
    return writer.Finish(inputs, {inputs.begin() + 1, inputs.end()});
}

/// Its metadata says that a box is its width, its centre's x, its height and its centre's y, in pixels.
std::vector<uint8_t> DescribedDetector() {
    TfLiteWriter writer;
    meta::BoundingBoxesT boxes;
    boxes.places = {1, 3, 0, 2};
    boxes.kind = meta::BoxKind::CentreAndSize;
    boxes.unit = meta::BoxUnit::Pixel;
    DescribeFirstPort(writer, false, 2, boxes);
    return BesideImage({{"a", FloatInfo({1, 1, 4})}, {"b", FloatInfo({1, 1})}}, std::move(writer));
}

/// Takes nothing but an image, and always finds the same box.
std::vector<uint8_t> ConstantDetector() {
    TfLiteWriter writer;
    meta::BoundingBoxesT boxes;
    boxes.kind = meta::BoxKind::Edges;
    DescribeFirstPort(writer, false, 1, boxes);
    const int image = writer.Tensor("image", ImageInfo());
    return writer.Finish({image}, {writer.Constant(Floats({1, 1, 6}, {0.25F, 0.25F, 0.75F, 0.75F, 0.9F, 1}))});
}

/// Takes an image, the offsets of two boxes from their anchors, and their scores for the background and three classes.
std::vector<uint8_t> PostProcessingDetector() {
    Net net;
    net.Input(Array(ImageInfo()));
    DetectionPostProcessDescriptor descriptor;
    descriptor.m_MaxDetections = 3;
    descriptor.m_NumClasses = 3;
    descriptor.m_NmsIouThreshold = 0.5F;
    descriptor.m_ScaleX = descriptor.m_ScaleY = descriptor.m_ScaleW = descriptor.m_ScaleH = 1;
    const Array anchors = Floats({2, 4}, {0.5F, 0.25F, 0.5F, 0.25F, 0.75F, 0.75F, 0.25F, 0.25F}); // y, x, height, width
    TensorInfo info = anchors.Info();
    info.SetConstant();
    IConnectableLayer* layer = net->AddDetectionPostProcessLayer(descriptor, ConstTensor(info, anchors.Data()));
    Net::Then(layer, {net.Input(Array(FloatInfo({1, 2, 4}))), net.Input(Array(FloatInfo({1, 2, 4})))});
    for (const unsigned int slot : {2, 0, 3, 1}) { // as TensorFlow 2 orders them
        net.Output(&layer->GetOutputSlot(slot));
    }
    return Saved(*net);
}

/// A pixel's class is its brightest channel.
std::vector<uint8_t> BrightestChannel() {
    Net net;
    ArgMinMaxDescriptor descriptor;
    descriptor.m_Function = ArgMinMaxFunction::Max;
    descriptor.m_Axis = 3;
    net.Output(Net::Then(net->AddArgMinMaxLayer(descriptor), {net.Input(Array(ImageInfo()))}));
    return Saved(*net);
}

std::vector<uint8_t> SoundEcho(const TensorInfo& info, const std::vector<int>& signature = {},
                               TfLiteWriter writer = {}) {
    const int tensor = writer.Tensor("x", info);
    writer.Graph().tensors[0]->shape_signature = signature;
    return writer.Finish({tensor}, {tensor});
}

std::vector<uint8_t> DescribedSound() {
    TfLiteWriter writer;
    meta::AudioT audio;
    audio.sample_rate = 8000;
    audio.channels = 2;
    DescribeFirstPort(writer, true, 1, audio);
    return SoundEcho(FloatInfo({1, 24}), {}, std::move(writer));
}

} // namespace

std::map<std::string, std::vector<uint8_t>> AnswerModels() {
    return {{"boxes.tflite", BesideImage({{"a", FloatInfo({3})}, {"b", FloatInfo({3, 4})}, {"c", FloatInfo({3})}})},
            {"box_rows.tflite", BesideImage({{"rows", FloatInfo({1, 2, 6})}})},
            {"box_metadata.tflite", DescribedDetector()},
            {"box_constant.tflite", ConstantDetector()},
            {"box_layer.tenon", PostProcessingDetector()},
            {"mask_scores.tflite", BesideImage({{"scores", FloatInfo({1, 2, 4, 1})}})},
            {"mask_layer.tenon", BrightestChannel()},
            {"sound_free.tflite", SoundEcho(FloatInfo({1, 1}), {-1, -1})},
            {"sound_planes.tflite", SoundEcho({{1, 2, 12}, DataType::Signed32})},
            {"sound_metadata.tflite", DescribedSound()}};
}

} // namespace test
