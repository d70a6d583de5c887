#include "formats/tflite/ReadTfLite.hpp"

#include "formats/tflite/Builtins.hpp"
#include "formats/tflite/ReadMetadata.hpp"
#include "system/LimitChecks.hpp"

#include <fmt/format.h>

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

Graph Import(const tflite::TfLiteFile& file, const std::vector<Port>& inputs, const Folder& fold) {
    tflite::Importer importer(file, inputs, fold);
    for (size_t index = 0; index < file.OperatorCount(); ++index) {
        const tflite::Builtin* builtin = FindBuiltin(file, file.OperatorAt(index));
        importer.Begin(index);
        try {
            if (builtin == nullptr) {
                importer.EmitStandIn();
            } else {
                builtin->import(importer);
            }
        } catch (const armnn::ParseException&) {
            throw;
        } catch (const armnn::Exception& error) {
            importer.Fail(FaultOrRethrow(error));
        }
    }
    return std::move(importer).Finish();
}

} // namespace

ModelSource OpenTfLite(const ModelBytes& bytes, const Folder& fold, bool standInForUnsupported) {
    const tflite::TfLiteFile file(bytes);
    if (!standInForUnsupported) {
        RefuseUnsupported(file);
    }
    return {bytes.Origin(), file.Inputs(), true,
            [file, fold](const std::vector<Port>& inputs) {
                return ReadNamingShortage(file.Bytes().Origin(), [&] { return Import(file, inputs, fold); });
            },
            tflite::ReadMetadata(file)};
}

std::vector<std::string> TfLiteOperators() {
    std::vector<std::string> names;
    for (const auto& [name, builtin] : AllBuiltins()) {
        names.emplace_back(name);
    }
    return names;
}

} // namespace tenon
