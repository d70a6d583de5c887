#pragma once

#include <armnn/INetwork.hpp>

#include <memory>
#include <ostream>
#include <string>

namespace armnnSerializer {

class ISerializer;
using ISerializerPtr = std::unique_ptr<ISerializer, void (*)(ISerializer*)>;

/// Saves networks in Tenon's format, which IDeserializer reads and Arm NN doesn't.
class TENON_API ISerializer {
public:
    static ISerializerPtr Create() { return {CreateRaw(), Destroy}; }
    static ISerializer* CreateRaw();
    static void Destroy(ISerializer* serializer);

    /// Throws what Optimize does for a network that is not sound.
    void Serialize(const armnn::INetwork& network);

    /// Writes the network that was serialized last. False if there is none, or the stream fails.
    bool SaveSerializedToStream(std::ostream& stream);

private:
    std::string m_Bytes;
};

} // namespace armnnSerializer
