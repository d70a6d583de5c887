#pragma once

#include <armnn/INetwork.hpp>

// Image classifiers as torchvision lays them out, for 224x224 Float32 NHWC images, with seeded weights. Batch
// normalization is folded into the convolutions.
namespace bench {

armnn::INetworkPtr MobileNetV2(unsigned int batch);
armnn::INetworkPtr ResNet50(unsigned int batch);

} // namespace bench
