#pragma once

#include "neon/Engine.hpp"
#include "neon/elementwise/Program.hpp"

#include <tenon/backend/Elementwise.hpp>

#include <vector>

namespace tenon::neon {

/// Writes a program's listing: for each operation, the kernels that load its inputs into its domain, compute it there
/// and store the result.
class Assembler {
public:
    using ValueId = Program::ValueId;

    explicit Assembler(const Kernels& kernels) : kernels_(kernels) {}

    ValueId AddInput(size_t port, DataType type, Broadcast broadcast);
    void AddOutput(ValueId value);

    /// Names the layer that the instructions from here on belong to.
    void BeginLayer(std::string label) { listing_.labels.push_back(std::move(label)); }

    ValueId Compute(const Elementwise& operation, std::vector<ValueId> inputs);

    /// Replaces each byte by its entry of a table of 256.
    ValueId LookUp(ValueId bytes, const std::vector<uint8_t>& table, DataType result);

    Program Finish(bool streams) &&;

private:
    /// Makes the second instruction do the first one's work too, if there is a kernel for that.
    bool TryToPair(const Program::Instruction& first, Program::Instruction& second) const;

    ValueId Emit(MapKernel kernel, const std::vector<ValueId>& inputs, Lane result,
                 const MapParameters& parameters = {});
    ValueId EmitWithTable(MapKernel kernel, const std::vector<ValueId>& inputs, Lane result,
                          std::shared_ptr<const void> table);
    MapKernel FindConversion(Lane from, Lane to, Rounding rounding) const;
    ValueId Convert(ValueId value, Lane to, Rounding rounding = Rounding::Nearest,
                    const MapParameters& parameters = {});
    ValueId ToInteger(ValueId value, Lane to, ConvertPolicy policy = ConvertPolicy::Saturate);
    ValueId ToReal(ValueId value, const ElementType& type, Lane to);
    ValueId FromReal(ValueId value, const ElementType& type);
    Lane IntegerLaneOf(const Elementwise& operation) const;

    ValueId ComputeReals(const Elementwise& operation, std::vector<ValueId> inputs);
    ValueId ComputeIntegers(const Elementwise& operation, std::vector<ValueId> inputs);
    ValueId ComputeByPairTable(const Elementwise& operation, const std::vector<ValueId>& inputs);

    const Kernels& kernels_;
    Program::Listing listing_;
};

} // namespace tenon::neon
