#pragma once

#include "formats/tflite/Importer.hpp"
#include "ops/Idioms.hpp"

#include <span>

namespace tenon::tflite {

struct Builtin {
    std::string_view name;
    /// Adds the layers of the importer's current operator.
    void (*import)(Importer&);
};

std::span<const Builtin> ElementwiseBuiltins();
std::span<const Builtin> MovementBuiltins();
std::span<const Builtin> NetworkBuiltins();

void ImportLstm(Importer& in);
void ImportSequenceLstm(Importer& in);
void ImportDetection(Importer& in);

} // namespace tenon::tflite
