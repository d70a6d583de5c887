#include <tenon/backend/Layer.hpp>

#include <fmt/core.h>

namespace tenon {

std::string Printable(std::string_view text) {
    std::string printable;
    for (size_t index = 0; index < text.size(); ++index) {
        const auto byte = static_cast<unsigned char>(text[index]);
        const auto next = static_cast<unsigned char>(index + 1 < text.size() ? text[index + 1] : 0);
        if (byte < 0x20 || byte == 0x7F) {
            printable += fmt::format("\\x{:02x}", byte);
        } else if (byte == 0xC2 && next >= 0x80 && next < 0xA0) { // the second block of control characters, in UTF-8
            printable += fmt::format("\\u{:04x}", next);
            ++index;
        } else {
            printable += text[index];
        }
    }
    return printable;
}

std::string Label(const Layer& layer) {
    const std::string name = layer.name.empty() ? "" : fmt::format(" '{}'", Printable(layer.name));
    return fmt::format("layer {}{} ({})", layer.index, name, OperationName(layer));
}

std::string OperationName(const Layer& layer) {
    const char* typeName = armnn::NameOf(layer.type);
    switch (layer.type) {
    case LayerType::Activation:
        return armnn::NameOf(layer.Parameters<armnn::ActivationDescriptor>().m_Function);
    case LayerType::Comparison:
        return armnn::NameOf(layer.Parameters<armnn::ComparisonDescriptor>().m_Operation);
    case LayerType::ElementwiseBinary:
        return armnn::NameOf(layer.Parameters<armnn::ElementwiseBinaryDescriptor>().m_Operation);
    case LayerType::ElementwiseUnary:
        return armnn::NameOf(layer.Parameters<armnn::ElementwiseUnaryDescriptor>().m_Operation);
    case LayerType::LogicalBinary:
        return armnn::NameOf(layer.Parameters<armnn::LogicalBinaryDescriptor>().m_Operation);
    case LayerType::Reduce:
        return std::string(typeName) + armnn::NameOf(layer.Parameters<armnn::ReduceDescriptor>().m_ReduceOperation);
    case LayerType::StandIn: {
        const std::string& name = layer.Parameters<armnn::StandInDescriptor>().m_OperatorName;
        return name.empty() ? typeName : Printable(name);
    }
    default:
        return typeName;
    }
}

} // namespace tenon
