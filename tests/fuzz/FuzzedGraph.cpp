#include "FuzzedGraph.hpp"

#include "Net.hpp"

#include <fuzzer/FuzzedDataProvider.h>

#include <deque>

namespace test {
namespace {

class Speller {
public:
    explicit Speller(std::span<const uint8_t> bytes) : data_(bytes.data(), bytes.size()) {}

    INetworkPtr Spell() && {
        constexpr int kMostLayers = 6;
        type_ = AnyType();
        for (int count = 0; count == 0 || (count < kMostLayers && Chance(2)); ++count) {
            IConnectableLayer* layer = AnyLayer();
            for (unsigned int slot = 0; slot < layer->GetNumInputSlots(); ++slot) {
                Source()->Connect(layer->GetInputSlot(slot));
            }
            for (unsigned int slot = 0; slot < layer->GetNumOutputSlots(); ++slot) {
                Slot output = tensors_.emplace_back(&layer->GetOutputSlot(slot));
                if (Chance(3)) {
                    TensorInfo declared = Info();
                    declared.SetShape(Chance(4) ? declared.GetShape() : TensorShape(Dimensionality::NotSpecified));
                    output->SetTensorInfo(declared);
                }
            }
            if (Chance(16) && layer->GetNumInputSlots() > 0 && !tensors_.empty()) {
                IInputSlot& input = layer->GetInputSlot(0);
                input.GetConnection()->Disconnect(input);
                tensors_[Below(tensors_.size())]->Connect(input); // perhaps into a cycle
            }
        }
        for (Slot tensor : tensors_) {
            if (tensor->GetNumConnections() == 0 || Chance(8)) {
                tensor->Connect(network_->AddOutputLayer(bindings_++)->GetInputSlot(0));
            }
        }
        return std::move(network_);
    }

private:
    size_t Below(size_t count) { return data_.ConsumeIntegralInRange<size_t>(0, count - 1); }
    bool Chance(size_t oneIn) { return Below(oneIn) == oneIn - 1; }

    /// Mostly small, and otherwise where arithmetic overflows.
    int64_t Integer() {
        constexpr int64_t kEdges[] = {-1,    -2,    16,        17,        33,       255,
                                      65535, 65536, INT32_MAX, INT32_MIN, 1U << 31, UINT32_MAX};
        const size_t choice = Below(256);
        return choice < 224 ? static_cast<int64_t>(choice % 7) : kEdges[choice % std::size(kEdges)];
    }

    float Real() {
        constexpr float kValues[] = {1, 0.5F, 0.01F, 6, 0, -1, 1e-30F, 1e30F, INFINITY, NAN};
        return data_.PickValueInArray(kValues);
    }

    DataType AnyType() { return static_cast<DataType>(Below(std::size(EnumNames<DataType>))); }

    TensorInfo Info() {
        if (dims_.empty() || Chance(2)) {
            dims_.resize(Below(MaxNumOfTensorDimensions + 1));
            std::ranges::generate(dims_, [&] { return static_cast<uint32_t>(Chance(16) ? Integer() : 1 + Below(4)); });
        }
        const DataType type = Chance(4) ? AnyType() : type_;
        const float scale = Real();
        TensorInfo info(tenon::ShapeOf(dims_), type, scale, Chance(4) ? static_cast<int32_t>(Integer()) : 0);
        if (Chance(8)) {
            info.SetQuantizationScales(std::vector(Below(5), Real()));
            info.SetQuantizationDim(static_cast<unsigned int>(Integer()));
        }
        return info;
    }

    const ConstTensor& Held() {
        TensorInfo info = Info();
        Array& values = arrays_.emplace_back(Random(info, 1));
        for (size_t index = 0; tenon::IsIntegerType(info.GetDataType()) && index < values.Count(); ++index) {
            tenon::ElementType(info).StoreInteger(values.Data(), index, index < 8 ? Integer() : 0);
        }
        info.SetConstant();
        return held_.emplace_back(info, values.Data());
    }

    Slot Source() {
        if (!tensors_.empty() && Chance(3)) {
            return tensors_[Below(tensors_.size())];
        }
        if (Chance(2)) {
            return &network_->AddConstantLayer(Held())->GetOutputSlot(0);
        }
        Slot input = tensors_.emplace_back(&network_->AddInputLayer(bindings_++)->GetOutputSlot(0));
        input->SetTensorInfo(Info());
        return input;
    }

    template <typename Descriptor>
    Descriptor Filled() {
        Descriptor descriptor;
        for (auto [name, value] : descriptor.GetFields()) {
            if (auto* list = std::get_if<std::vector<int64_t>>(&value)) {
                list->resize(Below(13));
                std::ranges::generate(*list, [&] { return Integer(); });
            } else if (Chance(2)) {
                value = std::holds_alternative<float>(value) ? FieldValue(Real()) : FieldValue(Integer());
            }
            descriptor.SetField(name, value);
        }
        return descriptor;
    }

    template <IConnectableLayer* (INetwork::*kAdd)(const char*)>
    IConnectableLayer* Plain() {
        return (*network_.*kAdd)(nullptr);
    }

    template <auto kAdd>
    IConnectableLayer* Described() {
        return [&]<typename Descriptor>(IConnectableLayer* (INetwork::*add)(const Descriptor&, const char*)) {
            return (*network_.*add)(Filled<Descriptor>(), nullptr);
        }(kAdd);
    }

    IConnectableLayer* Cast() { return network_->AddCastLayer(Filled<CastDescriptor>()); }

    IConnectableLayer* TransposeConvolution() {
        const auto descriptor = Filled<TransposeConvolution2dDescriptor>();
        return network_->AddTransposeConvolution2dLayer(descriptor, Held(),
                                                        Chance(2) ? Optional<ConstTensor>(Held()) : EmptyOptional());
    }

    IConnectableLayer* BatchNormalization() {
        const ConstTensor& first = Held();
        return network_->AddBatchNormalizationLayer(Filled<BatchNormalizationDescriptor>(), first, first, first,
                                                    Held());
    }

    IConnectableLayer* Detection() {
        return network_->AddDetectionPostProcessLayer(Filled<DetectionPostProcessDescriptor>(), Held());
    }

    IConnectableLayer* Lstm() {
        const ConstTensor* const w = &Held();
        const ConstTensor* const r = &Held();
        const ConstTensor* const b = Chance(8) ? nullptr : &Held();
        const LstmInputParams params = {w, w, w, w, r, r, r, r, b, b, b, b, b, b, b, r, b, b, b, b, b};
        return Chance(2) ? network_->AddLstmLayer(Filled<LstmDescriptor>(), params)
                         : network_->AddUnidirectionalSequenceLstmLayer(Filled<LstmDescriptor>(), params);
    }

    IConnectableLayer* AnyLayer() {
        static constexpr IConnectableLayer* (Speller::* kLayers[])() = {
            &Speller::Plain<&INetwork::AddAdditionLayer>,
            &Speller::Plain<&INetwork::AddSubtractionLayer>,
            &Speller::Plain<&INetwork::AddMultiplicationLayer>,
            &Speller::Plain<&INetwork::AddDivisionLayer>,
            &Speller::Plain<&INetwork::AddMaximumLayer>,
            &Speller::Plain<&INetwork::AddMinimumLayer>,
            &Speller::Plain<&INetwork::AddFloorLayer>,
            &Speller::Plain<&INetwork::AddPreluLayer>,
            &Speller::Plain<&INetwork::AddSelectLayer>,
            &Speller::Plain<&INetwork::AddQuantizeLayer>,
            &Speller::Plain<&INetwork::AddDequantizeLayer>,
            &Speller::Plain<&INetwork::AddGatherNdLayer>,
            &Speller::Plain<&INetwork::AddReverseV2Layer>,
            &Speller::Plain<&INetwork::AddRankLayer>,
            &Speller::Plain<&INetwork::AddShapeLayer>,
            &Speller::Described<&INetwork::AddActivationLayer>,
            &Speller::Described<&INetwork::AddElementwiseUnaryLayer>,
            &Speller::Described<&INetwork::AddElementwiseBinaryLayer>,
            &Speller::Described<&INetwork::AddComparisonLayer>,
            &Speller::Described<&INetwork::AddLogicalBinaryLayer>,
            &Speller::Described<&INetwork::AddConvolution2dLayer>,
            &Speller::Described<&INetwork::AddDepthwiseConvolution2dLayer>,
            &Speller::Described<&INetwork::AddFullyConnectedLayer>,
            &Speller::Described<&INetwork::AddBatchMatMulLayer>,
            &Speller::Described<&INetwork::AddConvolution3dLayer>,
            &Speller::Described<&INetwork::AddInstanceNormalizationLayer>,
            &Speller::Described<&INetwork::AddL2NormalizationLayer>,
            &Speller::Described<&INetwork::AddLogSoftmaxLayer>,
            &Speller::Described<&INetwork::AddNormalizationLayer>,
            &Speller::Described<&INetwork::AddArgMinMaxLayer>,
            &Speller::Described<&INetwork::AddPooling3dLayer>,
            &Speller::Described<&INetwork::AddReduceLayer>,
            &Speller::Described<&INetwork::AddPooling2dLayer>,
            &Speller::Described<&INetwork::AddMeanLayer>,
            &Speller::Described<&INetwork::AddSoftmaxLayer>,
            &Speller::Described<&INetwork::AddConcatLayer>,
            &Speller::Described<&INetwork::AddPadLayer>,
            &Speller::Described<&INetwork::AddPermuteLayer>,
            &Speller::Described<&INetwork::AddReshapeLayer>,
            &Speller::Described<&INetwork::AddTransposeLayer>,
            &Speller::Described<&INetwork::AddBatchToSpaceNdLayer>,
            &Speller::Described<&INetwork::AddBroadcastToLayer>,
            &Speller::Described<&INetwork::AddChannelShuffleLayer>,
            &Speller::Described<&INetwork::AddDepthToSpaceLayer>,
            &Speller::Described<&INetwork::AddGatherLayer>,
            &Speller::Described<&INetwork::AddResizeLayer>,
            &Speller::Described<&INetwork::AddScatterNdLayer>,
            &Speller::Described<&INetwork::AddSliceLayer>,
            &Speller::Described<&INetwork::AddSpaceToBatchNdLayer>,
            &Speller::Described<&INetwork::AddSpaceToDepthLayer>,
            &Speller::Described<&INetwork::AddSplitterLayer>,
            &Speller::Described<&INetwork::AddStackLayer>,
            &Speller::Described<&INetwork::AddStridedSliceLayer>,
            &Speller::Described<&INetwork::AddTileLayer>,
            &Speller::Described<&INetwork::AddFillLayer>,
            &Speller::Described<&INetwork::AddStandInLayer>,
            &Speller::Cast,
            &Speller::TransposeConvolution,
            &Speller::BatchNormalization,
            &Speller::Detection,
            &Speller::Lstm};
        return (this->*kLayers[Below(std::size(kLayers))])();
    }

    FuzzedDataProvider data_;
    INetworkPtr network_ = INetwork::Create();
    DataType type_ = DataType::Float32; // most tensors share it
    tenon::Dims dims_;                  // the last shape, which the next tensor may share
    std::vector<Slot> tensors_;
    std::deque<Array> arrays_;
    std::deque<ConstTensor> held_;
    LayerBindingId bindings_ = 0;
};

} // namespace

INetworkPtr FuzzedGraph(std::span<const uint8_t> bytes) { return Speller(bytes).Spell(); }

} // namespace test
