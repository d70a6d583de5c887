#include "api/Network.hpp"
#include "formats/tenon/TenonFormat.hpp"
#include "model/ModelFile.hpp"
#include "rewrite/Passes.hpp"

#include <armnnDeserializer/IDeserializer.hpp>
#include <armnnSerializer/ISerializer.hpp>

#include <istream>
#include <iterator>
#include <ostream>

namespace armnnSerializer {

ISerializer* ISerializer::CreateRaw() { return new ISerializer(); }

void ISerializer::Destroy(ISerializer* serializer) { delete serializer; }

void ISerializer::Serialize(const armnn::INetwork& network) {
    m_Bytes.clear();
    tenon::Graph graph = tenon::GraphOf(network);
    tenon::ResolveForGood(graph, {.allowExpandedDims = true});
    m_Bytes = tenon::WriteTenon(graph);
}

bool ISerializer::SaveSerializedToStream(std::ostream& stream) {
    return !m_Bytes.empty() && stream.write(m_Bytes.data(), std::ssize(m_Bytes)).flush().good();
}

} // namespace armnnSerializer

namespace armnnDeserializer {

namespace {

struct Deserializer final : IDeserializer {
    std::vector<tenon::Port> inputs;
    std::vector<tenon::Port> outputs;
};

} // namespace

IDeserializer* IDeserializer::CreateRaw() { return new Deserializer(); }

void IDeserializer::Destroy(IDeserializer* deserializer) { delete static_cast<Deserializer*>(deserializer); }

armnn::INetworkPtr IDeserializer::CreateNetworkFromBinary(const std::vector<uint8_t>& bytes) {
    auto& self = static_cast<Deserializer&>(*this);
    self.inputs.clear();
    self.outputs.clear();
    const std::optional<tenon::ModelSource> source = tenon::OpenSavedNetwork({"", {bytes.begin(), bytes.end()}});
    if (!source) {
        throw armnn::ParseException(bytes.empty()
                                        ? "the model is empty"
                                        : "the bytes are neither an Arm NN (.armnn) nor a Tenon (.tenon) model");
    }
    tenon::Graph graph = tenon::ReadWithFixedSizes(*source, {}, "with 'tenon convert --shape', or use tenon::Model");
    self.inputs = PublicPorts(graph, armnn::LayerType::Input);
    self.outputs = PublicPorts(graph, armnn::LayerType::Output);
    return tenon::MakeNetwork(std::move(graph));
}

armnn::INetworkPtr IDeserializer::CreateNetworkFromBinary(std::istream& stream) {
    return CreateNetworkFromBinary(std::vector<uint8_t>(std::istreambuf_iterator<char>(stream), {}));
}

BindingPointInfo IDeserializer::GetNetworkInputBindingInfo(unsigned int /*layerId*/, const std::string& name) const {
    tenon::Port port = tenon::FindPort(static_cast<const Deserializer&>(*this).inputs, name, "input");
    port.info.SetConstant();
    return {port.bindingId, port.info};
}

BindingPointInfo IDeserializer::GetNetworkOutputBindingInfo(unsigned int /*layerId*/, const std::string& name) const {
    const tenon::Port& port = tenon::FindPort(static_cast<const Deserializer&>(*this).outputs, name, "output");
    return {port.bindingId, port.info};
}

} // namespace armnnDeserializer
