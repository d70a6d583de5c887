#include "formats/tflite/ReadTfLite.hpp"

#include "formats/tflite/Builtins.hpp"
#include "formats/tflite/ReadMetadata.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

namespace tenon {
namespace {

const std::map<std::string_view, tflite::Builtin>& AllBuiltins() {
    static const auto all = [] {
        std::map<std::string_view, tflite::Builtin> byName;
        for (const auto list : {tflite::BitBuiltins(), tflite::ControlBuiltins(), tflite::ElementwiseBuiltins(),
                                tflite::MovementBuiltins(), tflite::NetworkBuiltins(), tflite::RecurrentBuiltins(),
                                tflite::ScatterBuiltins(), tflite::SelectionBuiltins(), tflite::SpectralBuiltins()}) {
            for (const tflite::Builtin& builtin : list) {
                byName.emplace(builtin.name, builtin);
            }
        }
        return byName;
    }();
    return all;
}

/// The subgraphs that an operator calls.
std::vector<int> CalleesOf(const tflite::Operator& op) {
    if (const auto* options = op.options_as_IfOptions()) {
        return {options->then_subgraph(), options->else_subgraph()};
    }
    if (const auto* options = op.options_as_WhileOptions()) {
        return {options->cond_subgraph(), options->body_subgraph()};
    }
    if (const auto* options = op.options_as_CallOnceOptions()) {
        return {options->subgraph()};
    }
    const auto* composite = op.more_options_as_CompositeOptions();
    return composite == nullptr ? std::vector<int>() : std::vector{composite->decomposition()};
}

struct Lacking {
    std::set<std::string> builtin;
    std::set<std::string> custom;
};

/// The operators that we lack, in a subgraph and in all that it calls.
Lacking FindLacking(const tflite::TfLiteFile& first) {
    Lacking lacking;
    std::set<int64_t> seen = {static_cast<int64_t>(first.SubgraphIndex())};
    for (std::vector<tflite::TfLiteFile> waiting = {first}; !waiting.empty();) {
        const tflite::TfLiteFile file = std::move(waiting.back());
        waiting.pop_back();
        for (size_t index = 0; index < file.OperatorCount(); ++index) {
            const tflite::Operator& op = file.OperatorAt(index);
            if (FindBuiltin(file, op) == nullptr) {
                (file.IsCustom(op) ? lacking.custom : lacking.builtin).insert(Printable(file.NameOf(op)));
            }
            for (const int callee : CalleesOf(op)) {
                if (seen.insert(callee).second) {
                    waiting.push_back(file.WithSubgraph(callee));
                }
            }
        }
    }
    return lacking;
}

/// Names all of them at once, so that a user learns in one try how far the model is from loading.
void RefuseUnsupported(const tflite::TfLiteFile& file, const Lacking& lacking) {
    const auto& [unsupported, custom] = lacking;
    if (unsupported.empty()) {
        return;
    }
    file.Bytes().Fail(
        "unsupported operators: {}{}{}", fmt::join(unsupported, ", "),
        custom.empty() ? "" : "; and custom ones, which need a backend that claims them: ", fmt::join(custom, ", "));
}

Graph Import(const tflite::TfLiteFile& file, Graph graph, const std::vector<Sizes>& shapes) {
    tflite::Importer(file, graph).Import(shapes);
    return graph;
}

/// LiteRT lets a program resize any dimension. The outputs of an operator that we don't know can't follow.
std::vector<Port> ResizableInputs(const tflite::TfLiteFile& file, const Lacking& lacking) {
    std::vector<Port> inputs = file.Inputs();
    if (!lacking.builtin.empty() || !lacking.custom.empty()) {
        return inputs;
    }
    for (Port& input : inputs) {
        const Dims dims = DimsOf(input.info);
        for (size_t axis = 0; axis < dims.size(); ++axis) {
            if (std::ranges::count(input.freeAxes, axis) == 0) {
                input.resizableAxes.push_back(axis);
                input.takesAnyBatch |= axis == 0 && dims[0] == 1 && dims.size() > 1;
            }
        }
    }
    return inputs;
}

} // namespace

const tflite::Builtin* tflite::FindBuiltin(const TfLiteFile& file, const Operator& op) {
    const std::string name = file.NameOf(op);
    const auto found = AllBuiltins().find(name);
    const bool isCustomName = name.starts_with("TFLite_") || name == "Convolution2DTransposeBias";
    return found == AllBuiltins().end() || file.IsCustom(op) != isCustomName ? nullptr : &found->second;
}

ModelSource OpenTfLite(const ModelBytes& bytes, bool standInForUnsupported, const std::string& signature) {
    tflite::TfLiteFile file(bytes);
    const std::vector<const tflite::Signature*> signatures = file.Signatures();
    std::vector<std::string> names(signatures.size());
    std::ranges::transform(signatures, names.begin(),
                           [](const auto* one) { return flatbuffers::GetString(one->name()); });
    const size_t chosen = FindSignature(names, signature, bytes.Origin());
    if (!signatures.empty()) {
        file = file.WithSignature(*signatures[chosen]);
    }

    const Lacking lacking = FindLacking(file);
    if (!standInForUnsupported) {
        RefuseUnsupported(file, lacking);
    }
    return {.origin = bytes.Origin(),
            .constants = bytes.Constants(),
            .inputs = ResizableInputs(file, lacking),
            .read = std::bind_front(Import, file),
            .content = std::bind_front(&ModelBytes::Copy, bytes),
            .metadata = tflite::ReadMetadata(file),
            .signatures = names,
            .signature = names.empty() ? "" : names[chosen]};
}

std::vector<std::string> TfLiteOperators() {
    std::vector<std::string> names;
    for (const auto& [name, builtin] : AllBuiltins()) {
        names.emplace_back(name);
    }
    return names;
}

} // namespace tenon
