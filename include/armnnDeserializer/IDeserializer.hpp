#pragma once

#include <armnn/INetwork.hpp>

#include <istream>
#include <map>
#include <memory>
#include <string>
#include <vector>

namespace armnnDeserializer {

struct BindingPointInfo {
    armnn::LayerBindingId m_BindingId;
    armnn::TensorInfo m_TensorInfo;
};

class IDeserializer;
using IDeserializerPtr = std::unique_ptr<IDeserializer, void (*)(IDeserializer*)>;

/// Makes networks from .armnn and .tenon files. Its queries are about the one that it read last.
class TENON_API IDeserializer {
public:
    static IDeserializerPtr Create() { return {CreateRaw(), Destroy}; }
    static IDeserializer* CreateRaw();
    static void Destroy(IDeserializer* deserializer);

    IDeserializer(const IDeserializer&) = delete;
    IDeserializer& operator=(const IDeserializer&) = delete;

    /// Throws armnn::ParseException or tenon::MemoryLimitException.
    armnn::INetworkPtr CreateNetworkFromBinary(const std::vector<uint8_t>& bytes);
    armnn::INetworkPtr CreateNetworkFromBinary(std::istream& stream);

    /// By the layer's name; `layerId` is not needed. An input's info is marked constant, ready for a ConstTensor.
    BindingPointInfo GetNetworkInputBindingInfo(unsigned int layerId, const std::string& name) const;
    BindingPointInfo GetNetworkOutputBindingInfo(unsigned int layerId, const std::string& name) const;

protected:
    IDeserializer() = default;
    ~IDeserializer() = default;
};

} // namespace armnnDeserializer
