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

std::span<const Builtin> BitBuiltins();
std::span<const Builtin> ControlBuiltins();
std::span<const Builtin> ElementwiseBuiltins();
std::span<const Builtin> MovementBuiltins();
std::span<const Builtin> NetworkBuiltins();
std::span<const Builtin> RecurrentBuiltins();
std::span<const Builtin> ScatterBuiltins();
std::span<const Builtin> SelectionBuiltins();
std::span<const Builtin> SpectralBuiltins();

/// Null if it is not supported. A custom operator that has a builtin one's name is not that one.
const Builtin* FindBuiltin(const TfLiteFile& file, const Operator& op);

/// Whether a quantized input has an output of another type, as int16 from int8. That is computed in floats.
inline bool ChangesKind(Importer& in) {
    return in.Input(0).info.IsQuantized() && !IsSameKind(in.Input(0).info.GetDataType(), in.OutputType().GetDataType());
}

void ImportLstm(Importer& in);
void ImportSequenceLstm(Importer& in);
void ImportBidirectionalLstm(Importer& in);
void ImportDetection(Importer& in);
void ImportQuantize(Importer& in);
void ImportFakeQuantize(Importer& in);

/// What one direction of a bidirectional operator reads. An auxiliary input with weights of its own is joined to the
/// input. One without takes the input's place for the backward direction.
Operand SequenceOfDirection(Importer& in, size_t direction, size_t auxiliaryInput, bool hasAuxiliaryWeights);

} // namespace tenon::tflite
