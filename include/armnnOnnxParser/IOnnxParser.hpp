#pragma once

#include <armnn/INetwork.hpp>
#include <armnn/Tensor.hpp>

#include <map>
#include <memory>
#include <string>
#include <vector>

namespace armnnOnnxParser {

using BindingPointInfo = armnn::BindingPointInfo;

class IOnnxParser;
using IOnnxParserPtr = std::unique_ptr<IOnnxParser, void (*)(IOnnxParser*)>;

/// Makes networks from ONNX models. Its queries are about the model that it read last.
///
/// `inputShapes` gives the inputs that have free dimensions their shapes, by name. A file that can't be opened throws
/// armnn::FileNotFoundException, any other fault of the model armnn::ParseException, and reaching the limit on memory
/// tenon::MemoryLimitException.
class TENON_API IOnnxParser {
public:
    using InputShapes = std::map<std::string, armnn::TensorShape>;

    static IOnnxParserPtr Create();
    static IOnnxParser* CreateRaw();
    static void Destroy(IOnnxParser* parser);

    IOnnxParser(const IOnnxParser&) = delete;
    IOnnxParser& operator=(const IOnnxParser&) = delete;

    armnn::INetworkPtr CreateNetworkFromBinaryFile(const char* path, const InputShapes& inputShapes = {});
    armnn::INetworkPtr CreateNetworkFromBinary(const std::vector<uint8_t>& bytes, const InputShapes& inputShapes = {});

    // These two take protobuf's text form.
    armnn::INetworkPtr CreateNetworkFromTextFile(const char* path, const InputShapes& inputShapes = {});
    armnn::INetworkPtr CreateNetworkFromString(const std::string& text, const InputShapes& inputShapes = {});

    /// An input's info is marked constant, ready for a ConstTensor.
    BindingPointInfo GetNetworkInputBindingInfo(const std::string& name) const;
    BindingPointInfo GetNetworkOutputBindingInfo(const std::string& name) const;

protected:
    IOnnxParser() = default;
    ~IOnnxParser() = default;
};

} // namespace armnnOnnxParser
