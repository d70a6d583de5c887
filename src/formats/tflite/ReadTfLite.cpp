#include "formats/tflite/ReadTfLite.hpp"

#include "formats/tflite/Builtins.hpp"
#include "formats/tflite/ReadMetadata.hpp"
#include "system/LimitChecks.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

namespace tenon {
namespace {

const std::map<std::string_view, tflite::Builtin>& AllBuiltins() {
    static const auto all = [] {
        std::map<std::string_view, tflite::Builtin> byName;
        for (const auto list : {tflite::ElementwiseBuiltins(), tflite::MovementBuiltins(), tflite::NetworkBuiltins()}) {
            for (const tflite::Builtin& builtin : list) {
                byName.emplace(builtin.name, builtin);
            }
        }
        return byName;
    }();
    return all;
}

/// Null if it is not supported. A custom operator that has a builtin one's name is not that one.
const tflite::Builtin* FindBuiltin(const tflite::TfLiteFile& file, const tflite::Operator& op) {
    const std::string name = file.NameOf(op);
    const auto found = AllBuiltins().find(name);
    return found == AllBuiltins().end() || file.IsCustom(op) != name.starts_with("TFLite_") ? nullptr : &found->second;
}

std::string WithReason(const std::string& name) {
    if (name == "IF" || name == "WHILE" || name == "CALL" || name == "CALL_ONCE") {
        return name + " (control flow)";
    }
    return name == "WHERE" || name == "UNIQUE" || name.starts_with("NON_MAX_SUPPRESSION")
               ? name + " (its shape depends on data)"
               : name;
}

/// Names all of them at once, so that a user learns in one try how far the model is from loading.
void RefuseUnsupported(const tflite::TfLiteFile& file) {
    std::set<std::string> unsupported;
    std::set<std::string> custom;
    for (size_t index = 0; index < file.OperatorCount(); ++index) {
        const tflite::Operator& op = file.OperatorAt(index);
        if (FindBuiltin(file, op) == nullptr) {
            (file.IsCustom(op) ? custom : unsupported).insert(WithReason(Printable(file.NameOf(op))));
        }
    }
    if (unsupported.empty()) {
        return;
    }
    file.Bytes().Fail(
        "unsupported operators: {}{}{}", fmt::join(unsupported, ", "),
        custom.empty() ? "" : "; and custom ones, which need a backend that claims them: ", fmt::join(custom, ", "));
}

void ImportOperator(const tflite::TfLiteFile& file, tflite::Importer& importer, size_t index) {
    const tflite::Builtin* builtin = FindBuiltin(file, file.OperatorAt(index));
    importer.Begin(index);
    try {
        builtin == nullptr ? importer.EmitStandIn() : builtin->import(importer);
        importer.NameRequirements([&] { return importer.OperatorLabel(); });
    } catch (NeedsExample& need) {
        need.place = importer.OperatorLabel();
        throw;
    } catch (const armnn::ParseException&) {
        throw;
    } catch (const armnn::Exception& error) {
        file.Bytes().Fail("{}: {}", importer.OperatorLabel(), FaultOrRethrow(error));
    }
}

Graph Import(const tflite::TfLiteFile& file, Graph graph, const std::vector<Sizes>& shapes) {
    tflite::Importer importer(file, graph);
    try {
        importer.AddInputs(shapes);
        for (size_t index = 0; index < file.OperatorCount(); ++index) {
            ImportOperator(file, importer, index);
        }
        importer.AddOutputs();
    } catch (const armnn::ParseException&) {
        throw;
    } catch (const armnn::Exception& error) {
        file.Bytes().Fail("{}", FaultOrRethrow(error));
    }
    return graph;
}

/// LiteRT lets a program resize any dimension. The outputs of an operator that we don't know can't follow.
std::vector<Port> ResizableInputs(const tflite::TfLiteFile& file) {
    std::vector<Port> inputs = file.Inputs();
    for (size_t index = 0; index < file.OperatorCount(); ++index) {
        if (FindBuiltin(file, file.OperatorAt(index)) == nullptr) {
            return inputs;
        }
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

ModelSource OpenTfLite(const ModelBytes& bytes, bool standInForUnsupported) {
    const tflite::TfLiteFile file(bytes);
    if (!standInForUnsupported) {
        RefuseUnsupported(file);
    }
    return {.origin = bytes.Origin(),
            .constants = bytes.Constants(),
            .inputs = ResizableInputs(file),
            .read = std::bind_front(Import, file),
            .content = std::bind_front(&ModelBytes::Copy, bytes),
            .metadata = tflite::ReadMetadata(file)};
}

std::vector<std::string> TfLiteOperators() {
    std::vector<std::string> names;
    for (const auto& [name, builtin] : AllBuiltins()) {
        names.emplace_back(name);
    }
    return names;
}

} // namespace tenon
