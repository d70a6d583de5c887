#include "api/Network.hpp"
#include "formats/tflite/ReadTfLite.hpp"
#include "model/ModelFile.hpp"

#include <armnnTfLiteParser/ITfLiteParser.hpp>

#include <fmt/format.h>

#include <algorithm>

namespace armnnTfLiteParser {
namespace {

using tenon::Port;

class Parser final : public ITfLiteParser {
public:
    explicit Parser(bool standInForUnsupported) : standInForUnsupported_(standInForUnsupported) {}

    static Parser& From(ITfLiteParser& parser) { return static_cast<Parser&>(parser); }
    static const Parser& From(const ITfLiteParser& parser) { return static_cast<const Parser&>(parser); }

    armnn::INetworkPtr Parse(const tenon::ModelBytes& bytes) {
        inputs_.clear();
        outputs_.clear();
        tenon::Graph graph = tenon::ReadWithFixedSizes(tenon::OpenTfLite(bytes, standInForUnsupported_));
        inputs_ = PublicPorts(graph, armnn::LayerType::Input);
        outputs_ = PublicPorts(graph, armnn::LayerType::Output);
        for (Port& input : inputs_) {
            input.info.SetConstant();
        }
        return tenon::MakeNetwork(std::move(graph));
    }

    size_t SubgraphCount() const { return outputs_.empty() ? 0 : 1; }
    const std::vector<Port>& Inputs(size_t subgraph) const {
        Check(subgraph);
        return inputs_;
    }
    const std::vector<Port>& Outputs(size_t subgraph) const {
        Check(subgraph);
        return outputs_;
    }

private:
    void Check(size_t subgraph) const {
        if (subgraph >= SubgraphCount()) {
            throw armnn::ParseException(
                fmt::format("there is no subgraph {}: {} have been read", subgraph, SubgraphCount()));
        }
    }

    bool standInForUnsupported_;
    std::vector<Port> inputs_;
    std::vector<Port> outputs_;
};

std::vector<std::string> NamesOf(const std::vector<Port>& ports) {
    std::vector<std::string> names(ports.size());
    std::ranges::transform(ports, names.begin(), &Port::name);
    return names;
}

} // namespace

ITfLiteParserPtr ITfLiteParser::Create(const armnn::Optional<TfLiteParserOptions>& options) {
    return {CreateRaw(options), Destroy};
}

ITfLiteParser* ITfLiteParser::CreateRaw(const armnn::Optional<TfLiteParserOptions>& options) {
    return new Parser(options && options.value().m_StandInLayerForUnsupported);
}

void ITfLiteParser::Destroy(ITfLiteParser* parser) { delete static_cast<Parser*>(parser); }

armnn::INetworkPtr ITfLiteParser::CreateNetworkFromBinaryFile(const char* path) {
    return Parser::From(*this).Parse(tenon::OpenPath(path));
}

armnn::INetworkPtr ITfLiteParser::CreateNetworkFromBinary(const std::vector<uint8_t>& bytes) {
    return Parser::From(*this).Parse({"", {bytes.begin(), bytes.end()}});
}

BindingPointInfo ITfLiteParser::GetNetworkInputBindingInfo(size_t subgraph, const std::string& name) const {
    return FindBinding(Parser::From(*this).Inputs(subgraph), name, "input");
}

BindingPointInfo ITfLiteParser::GetNetworkOutputBindingInfo(size_t subgraph, const std::string& name) const {
    return FindBinding(Parser::From(*this).Outputs(subgraph), name, "output");
}

size_t ITfLiteParser::GetSubgraphCount() const { return Parser::From(*this).SubgraphCount(); }

std::vector<std::string> ITfLiteParser::GetSubgraphInputTensorNames(size_t subgraph) const {
    return NamesOf(Parser::From(*this).Inputs(subgraph));
}

std::vector<std::string> ITfLiteParser::GetSubgraphOutputTensorNames(size_t subgraph) const {
    return NamesOf(Parser::From(*this).Outputs(subgraph));
}

} // namespace armnnTfLiteParser
