#pragma once

#include "DescriptorFields.hpp"
#include "Tensor.hpp"

#include <vector>

namespace armnn {

class IConnectableLayer;

/// A visitor of layers.
class TENON_API IStrategy {
public:
    /// `constants` are a Constant layer's tensor, or those that were given to the layer's Add function. `id` is an
    /// Input or an Output layer's.
    virtual void ExecuteStrategy(const IConnectableLayer* layer, const BaseDescriptor& descriptor,
                                 const std::vector<ConstTensor>& constants, const char* name,
                                 LayerBindingId id = 0) = 0;

    /// Called after a network's last layer.
    virtual void FinishStrategy() {}

protected:
    virtual ~IStrategy() = default;
};

} // namespace armnn
