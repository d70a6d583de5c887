#include "formats/onnx/ReadOnnx.hpp"

#include "formats/onnx/OnnxMetadata.hpp"
#include "formats/onnx/Operators.hpp"
#include "formats/onnx/Subgraphs.hpp"

#include <fmt/format.h>

#include <set>

namespace tenon {
namespace {

const std::map<std::string_view, onnx::Operator>& AllOnnxOperators() {
    static const auto all = [] {
        std::map<std::string_view, onnx::Operator> byName;
        for (const auto list :
             {onnx::BlockOperators(),          onnx::IntegerOperators(),    onnx::ElementwiseOperators(),
              onnx::IndexOperators(),          onnx::ActivationOperators(), onnx::CastOperators(),
              onnx::InverseOperators(),        onnx::LossOperators(),       onnx::PoolOperators(),
              onnx::QLinearOperators(),        onnx::SamplingOperators(),   onnx::SeriesOperators(),
              onnx::MatrixOperators(),         onnx::MovementOperators(),   onnx::QuantizedOperators(),
              onnx::RecurrentOperators(),      onnx::ReductionOperators(),  onnx::ResizeOperators(),
              onnx::SelectionOperators(),      onnx::SpectralOperators(),   onnx::WindowOperators(),
              onnx::ControlOperators(),        onnx::SequenceOperators(),   onnx::AttentionOperators(),
              onnx::FusedAttentionOperators(), onnx::GateOperators(),       onnx::LayerNormOperators(),
              onnx::LinearAttentionOperators()}) {
            for (const onnx::Operator& row : list) {
                byName.emplace(row.name, row);
            }
        }
        return byName;
    }();
    return all;
}

void ListUnsupported(const onnx::OnnxFile& file, const ::onnx::GraphProto& graph, std::set<std::string>& names) {
    for (const ::onnx::NodeProto& node : graph.node()) {
        if (onnx::FindOperator(node) == nullptr) {
            names.insert(fmt::format("{} (opset {})", Printable(onnx::FullName(node)), file.Opset(node.domain())));
        }
        for (const ::onnx::AttributeProto& attribute : node.attribute()) {
            ListUnsupported(file, attribute.g(), names);
        }
    }
}

} // namespace

const onnx::Operator* onnx::FindOperator(const ::onnx::NodeProto& node) {
    const auto found = AllOnnxOperators().find(FullName(node));
    return found == AllOnnxOperators().end() ? nullptr : &found->second;
}

ModelSource OpenOnnx(const ModelBytes& bytes, bool isText) {
    const auto file = std::make_shared<const onnx::OnnxFile>(bytes, isText);
    std::set<std::string> unsupported;
    ListUnsupported(*file, file->MainGraph(), unsupported);
    if (!unsupported.empty()) {
        bytes.Fail("unsupported operators: {}", fmt::join(unsupported, ", "));
    }
    const auto read = [file](Graph graph, const std::vector<Sizes>& shapes) {
        onnx::Importer(*file, graph).Import(shapes);
        return graph;
    };
    return {.origin = bytes.Origin(),
            .constants = bytes.Constants(),
            .inputs = file->Inputs(),
            .hasUsableSizes = false,
            .read = read,
            .content = [file] { return file->Serialized(); },
            .metadata = onnx::ReadMetadata(*file),
            .dataFiles = onnx::ExternalDataFiles(*file),
            .inputBranches = onnx::BranchesOfInputs(file->MainGraph(), file->Inputs())};
}

std::vector<std::string> OnnxOperators() {
    std::vector<std::string> names;
    for (const auto& [name, row] : AllOnnxOperators()) {
        names.emplace_back(name);
    }
    return names;
}

} // namespace tenon
