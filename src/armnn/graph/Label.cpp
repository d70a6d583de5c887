#include <tenon/backend/Layer.hpp>

#include <fmt/core.h>

#include <bit>

namespace tenon {

namespace {

/// The bytes of the UTF-8 character at the start; 0 if there is none, or if it is a control character.
size_t PrintableLength(std::string_view text) {
    constexpr char32_t kLowest[] = {0, 0, 0xA0, 0x800, 0x10000};
    const auto first = static_cast<unsigned char>(text[0]);
    const auto length = static_cast<size_t>(std::countl_one(first));
    if (length == 0) {
        return first >= 0x20 && first != 0x7F ? 1 : 0;
    }
    if (length == 1 || length > std::min<size_t>(text.size(), 4)) {
        return 0;
    }
    char32_t code = first & (0x7FU >> length);
    for (const char next : text.substr(1, length - 1)) {
        if ((next & 0xC0) != 0x80) {
            return 0;
        }
        code = code << 6 | (next & 0x3F);
    }
    return code >= kLowest[length] && code <= 0x10FFFF && (code < 0xD800 || code > 0xDFFF) ? length : 0;
}

} // namespace

std::string Printable(std::string_view text) {
    std::string printable;
    while (!text.empty()) {
        const size_t length = PrintableLength(text);
        printable +=
            length > 0 ? text.substr(0, length) : fmt::format("\\x{:02x}", static_cast<unsigned char>(text[0]));
        text.remove_prefix(std::max<size_t>(length, 1));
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
