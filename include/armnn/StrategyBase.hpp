#pragma once

#include "INetwork.hpp"
#include "IStrategy.hpp"
#include "utility/IgnoreUnused.hpp"

namespace armnn {

struct ThrowingStrategy {
    [[noreturn]] static void Apply(const std::string& message = "") { throw UnimplementedException(message); }
};

struct NoThrowStrategy {
    static void Apply(const std::string& /*message*/) {}
};

/// A visitor that gives the name of each layer's type to one of the two above. Override it for the layers that you
/// know.
template <typename DefaultStrategy>
class StrategyBase : public IStrategy {
public:
    void ExecuteStrategy(const IConnectableLayer* layer, const BaseDescriptor& /*descriptor*/,
                         const std::vector<ConstTensor>& /*constants*/, const char* /*name*/,
                         LayerBindingId /*id*/ = 0) override {
        m_DefaultStrategy.Apply(GetLayerTypeAsCString(layer->GetType()));
    }

protected:
    ~StrategyBase() override = default;

    DefaultStrategy m_DefaultStrategy;
};

} // namespace armnn
