#pragma once

#include <armnn/INetwork.hpp>
#include <armnn/Optional.hpp>
#include <armnn/Tensor.hpp>

#include <memory>
#include <string>
#include <vector>

namespace armnnTfLiteParser {

using BindingPointInfo = armnn::BindingPointInfo;

struct TfLiteParserOptions {
    bool m_AllowExpandedDims = false; ///< not needed: shapes are always inferred from the inputs
    bool m_StandInLayerForUnsupported =
        false;                       ///< unsupported builtin operators become StandIn layers, as custom ones do
    bool m_InferAndValidate = false; ///< not needed, likewise
};

class ITfLiteParser;
using ITfLiteParserPtr = std::unique_ptr<ITfLiteParser, void (*)(ITfLiteParser*)>;

/// Makes networks from .tflite models. Its queries are about the model that it read last.
class TENON_API ITfLiteParser {
public:
    using TfLiteParserOptions = armnnTfLiteParser::TfLiteParserOptions;

    static ITfLiteParserPtr Create(const armnn::Optional<TfLiteParserOptions>& options = armnn::EmptyOptional());
    static ITfLiteParser* CreateRaw(const armnn::Optional<TfLiteParserOptions>& options = armnn::EmptyOptional());
    static void Destroy(ITfLiteParser* parser);

    ITfLiteParser(const ITfLiteParser&) = delete;
    ITfLiteParser& operator=(const ITfLiteParser&) = delete;

    /// The network of the first subgraph. Throws armnn::FileNotFoundException, armnn::ParseException or
    /// tenon::MemoryLimitException.
    armnn::INetworkPtr CreateNetworkFromBinaryFile(const char* path);
    armnn::INetworkPtr CreateNetworkFromBinary(const std::vector<uint8_t>& bytes);

    /// An input's info is marked constant, ready for a ConstTensor.
    BindingPointInfo GetNetworkInputBindingInfo(size_t subgraph, const std::string& name) const;
    BindingPointInfo GetNetworkOutputBindingInfo(size_t subgraph, const std::string& name) const;

    /// 1 once a model is read: only the first subgraph is.
    size_t GetSubgraphCount() const;
    std::vector<std::string> GetSubgraphInputTensorNames(size_t subgraph) const;
    std::vector<std::string> GetSubgraphOutputTensorNames(size_t subgraph) const;

protected:
    ITfLiteParser() = default;
    ~ITfLiteParser() = default;
};

} // namespace armnnTfLiteParser
