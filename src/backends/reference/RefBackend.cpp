#include "reference/RefBackend.hpp"

#include "reference/RefWorkloads.hpp"

#include <tenon/backend/Elementwise.hpp>
#include <tenon/backend/Movement.hpp>

namespace tenon::reference {
namespace {

Objection HasPerAxisScales(const Layer& layer) {
    return AsElementwise(layer) ? Objection("needs a scale for each channel") : std::nullopt;
}

} // namespace

Backend MakeBackend(BackendSettings& /*settings*/) {
    using enum DataType;
    const std::vector<DataType> floats = {Float32, Float16, Float64};
    const std::vector<DataType> quantized = {QAsymmS8, QAsymmU8, QSymmS8, QSymmS16};
    const std::vector<DataType> any(std::begin(kDataTypes), std::end(kDataTypes));

    Backend backend;
    backend.description = "plain C++, for checking results";
    backend.plansIncrementally = true; // its workloads read constants only as they run
    WorkloadFactory& factory = backend.factory;
    factory.Add(LayerType::Dequantize, any, MakePerAxisDequantize).Where(HasPerAxisScales);
    for (const LayerType type : kElementwiseLayers) {
        factory.Add(type, any, MakeElementwise);
    }
    for (const LayerType type :
         {LayerType::Convolution2d, LayerType::DepthwiseConvolution2d, LayerType::FullyConnected}) {
        factory.Add(type, floats, MakeFloatConvolution);
        factory.Add(type, quantized, MakeQuantizedConvolution);
    }
    factory.Add(LayerType::Pooling2d, any, MakePooling);
    factory.Add(LayerType::Mean, any, MakeReduction);
    factory.Add(LayerType::Reduce, any, MakeReduction);
    factory.Add(LayerType::ArgMinMax, any, MakeArgMinMax);
    factory.Add(LayerType::BatchMatMul, any, MakeMatMul);
    factory.Add(LayerType::BitCast, any, MakeBitCast);
    factory.Add(LayerType::Gather, any, MakeGather);
    factory.Add(LayerType::GatherNd, any, MakeGather);
    factory.Add(LayerType::ScatterNd, any, MakeScatter);
    factory.Add(LayerType::DetectionPostProcess, any, MakeDetection);
    factory.Add(LayerType::NonMaxSuppression, {Float32, Signed32}, MakeSuppression);
    factory.Add(LayerType::TopK, any, MakeTopK);
    factory.Add(LayerType::NonZero, any, MakeNonZero);
    factory.Add(LayerType::Unique, any, MakeUnique);
    factory.Add(LayerType::Random, {Signed64, Float32}, MakeRandom);
    factory.Add(LayerType::Recurrent, {Float32, Float64}, MakeRecurrent);
    factory.Add(LayerType::Dft, {Float32, Float64}, MakeDft);
    factory.Add(LayerType::Softmax, any, MakeSoftmax);
    for (const LayerType type : kMovementLayers) {
        factory.Add(type, any, MakeMovement);
    }
    return backend;
}

} // namespace tenon::reference
