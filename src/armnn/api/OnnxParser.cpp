#include "api/Network.hpp"
#include "formats/onnx/ReadOnnx.hpp"
#include "model/ModelFile.hpp"

#include <armnnOnnxParser/IOnnxParser.hpp>

namespace armnnOnnxParser {
namespace {

class Parser final : public IOnnxParser {
public:
    static Parser& From(IOnnxParser& parser) { return static_cast<Parser&>(parser); }
    static const Parser& From(const IOnnxParser& parser) { return static_cast<const Parser&>(parser); }

    armnn::INetworkPtr Parse(const tenon::ModelBytes& bytes, bool isText, const InputShapes& inputShapes) {
        inputs.clear();
        outputs.clear();
        const tenon::ModelSource source = tenon::OpenOnnx(bytes, isText);
        tenon::InputShapes shapes;
        for (const auto& [name, shape] : inputShapes) {
            shapes[name] = tenon::DimsOf(shape);
        }
        tenon::Graph graph = tenon::ReadWithFixedSizes(source, shapes, "in the parser's inputShapes");
        inputs = PublicPorts(graph, armnn::LayerType::Input);
        outputs = PublicPorts(graph, armnn::LayerType::Output);
        for (tenon::Port& input : inputs) {
            input.info.SetConstant();
        }
        return tenon::MakeNetwork(std::move(graph));
    }

    std::vector<tenon::Port> inputs;
    std::vector<tenon::Port> outputs;
};

} // namespace

IOnnxParserPtr IOnnxParser::Create() { return {CreateRaw(), Destroy}; }

IOnnxParser* IOnnxParser::CreateRaw() { return new Parser(); }

void IOnnxParser::Destroy(IOnnxParser* parser) { delete static_cast<Parser*>(parser); }

armnn::INetworkPtr IOnnxParser::CreateNetworkFromBinaryFile(const char* path, const InputShapes& inputShapes) {
    return Parser::From(*this).Parse(tenon::OpenPath(path), false, inputShapes);
}

armnn::INetworkPtr IOnnxParser::CreateNetworkFromBinary(const std::vector<uint8_t>& bytes,
                                                        const InputShapes& inputShapes) {
    return Parser::From(*this).Parse({"", {bytes.begin(), bytes.end()}}, false, inputShapes);
}

armnn::INetworkPtr IOnnxParser::CreateNetworkFromTextFile(const char* path, const InputShapes& inputShapes) {
    return Parser::From(*this).Parse(tenon::OpenPath(path), true, inputShapes);
}

armnn::INetworkPtr IOnnxParser::CreateNetworkFromString(const std::string& text, const InputShapes& inputShapes) {
    return Parser::From(*this).Parse({"", {text.begin(), text.end()}}, true, inputShapes);
}

BindingPointInfo IOnnxParser::GetNetworkInputBindingInfo(const std::string& name) const {
    return tenon::FindBinding(Parser::From(*this).inputs, name, "input");
}

BindingPointInfo IOnnxParser::GetNetworkOutputBindingInfo(const std::string& name) const {
    return tenon::FindBinding(Parser::From(*this).outputs, name, "output");
}

} // namespace armnnOnnxParser
