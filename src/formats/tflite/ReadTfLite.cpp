#include "ReadTfLite.hpp"

#include "Builtins.hpp"

#include <fmt/format.h>

#include <set>

namespace tenon {
namespace {

/// Names all of them at once, so that a user learns in one try how far the model is from loading.
void RefuseUnsupported(const tflite::TfLiteFile& file) {
    std::set<std::string> unsupported;
    std::set<std::string> custom;
    for (size_t index = 0; index < file.OperatorCount(); ++index) {
        const tflite::Operator& op = file.OperatorAt(index);
        if (file.IsCustom(op)) {
            custom.insert(Printable(file.NameOf(op)));
        } else if (tflite::FindBuiltin(file.NameOf(op)) == nullptr) {
            unsupported.insert(file.NameOf(op));
        }
    }
    if (unsupported.empty()) {
        return;
    }
    file.Bytes().Fail(
        "unsupported operators: {}{}{}", fmt::join(unsupported, ", "),
        custom.empty() ? "" : "; and custom ones, which need a backend that claims them: ", fmt::join(custom, ", "));
}

} // namespace

Graph ReadTfLite(const ModelBytes& bytes, bool standInForUnsupported) {
    const tflite::TfLiteFile file(bytes);
    if (!standInForUnsupported) {
        RefuseUnsupported(file);
    }

    tflite::Importer importer(file);
    for (size_t index = 0; index < file.OperatorCount(); ++index) {
        const tflite::Operator& op = file.OperatorAt(index);
        const tflite::Import import = file.IsCustom(op) ? nullptr : tflite::FindBuiltin(file.NameOf(op));
        importer.Begin(index);
        try {
            if (import == nullptr) {
                importer.EmitStandIn();
            } else {
                import(importer);
            }
        } catch (const armnn::InvalidArgumentException& error) { // from a shape or a descriptor
            importer.Fail("{}", error.what());
        }
    }
    return std::move(importer).Finish();
}

} // namespace tenon
