#include "neon/elementwise/ProgramBuilder.hpp"

#include "neon/elementwise/Assembler.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <optional>

namespace tenon::neon {
namespace {

constexpr size_t kByteValues = 256;

/// What is known of a tensor.
struct Term {
    /// Where it is, once an instruction has needed it.
    std::optional<Program::ValueId> value;

    /// Bytes that depend on the bytes of one value alone are a table of those. Layers change the table and cost
    /// nothing.
    std::optional<Program::ValueId> root;
    std::vector<uint8_t> table;

    DataType type{};
};

class Builder {
public:
    explicit Builder(const Kernels& kernels) : assembler_(kernels) {}

    void AddInput(size_t port, const Operand& input, const Dims& space) {
        const DataType type = input.info.GetDataType();
        Term& term = terms_[input.id] = TermOf(assembler_.AddInput(port, type, {DimsOf(input.info), space}), type);
        if (term.root && input.constant && input.info.GetNumElements() == 1) {
            term.root.reset();
            std::ranges::fill(term.table, *static_cast<const uint8_t*>(input.constant.get()));
        }
    }

    void AddLayer(const Layer& layer) {
        const Elementwise operation = AsElementwise(layer).value_or(Elementwise());
        assembler_.BeginLayer(Label(layer));
        std::optional<Term> term = AsTable(layer, operation);
        if (!term) {
            std::vector<Program::ValueId> inputs(layer.inputs.size());
            std::ranges::transform(layer.inputs, inputs.begin(), [&](const Operand& input) { return ValueOf(input); });
            term = TermOf(assembler_.Compute(operation, inputs), operation.output.type);
        }
        terms_[layer.outputs[0].id] = std::move(*term);
    }

    Program Finish(std::span<const Operand> outputs, bool streams) && {
        for (const Operand& output : outputs) {
            assembler_.AddOutput(ValueOf(output));
        }
        return std::move(assembler_).Finish(streams);
    }

private:
    static Term TermOf(Program::ValueId value, DataType type) {
        if (armnn::GetDataTypeSize(type) > 1) {
            return {value, std::nullopt, {}, type};
        }
        std::vector<uint8_t> identity(kByteValues);
        std::iota(identity.begin(), identity.end(), 0);
        return {value, value, std::move(identity), type};
    }

    Program::ValueId ValueOf(const Operand& tensor) {
        Term& term = terms_.at(tensor.id);
        if (!term.value) {
            term.value = assembler_.LookUp(term.root.value_or(0), term.table, term.type);
        }
        return *term.value;
    }

    /// A layer's result as a table, if it has bytes for inputs and output, and only one value among them varies.
    std::optional<Term> AsTable(const Layer& layer, const Elementwise& operation) const {
        Term result{std::nullopt, std::nullopt, std::vector<uint8_t>(kByteValues), operation.output.type};
        std::vector<const void*> tables;
        for (const Operand& input : layer.inputs) {
            const Term& term = terms_.at(input.id);
            if (term.table.empty() || (term.root && result.root && term.root != result.root)) {
                return std::nullopt;
            }
            if (term.root) {
                result.root = term.root;
            }
            tables.push_back(term.table.data());
        }
        // A table has no entry for a division by zero.
        if (!result.root || operation.output.Size() > 1 ||
            !EvaluateElementwise(operation, tables, result.table.data(), kByteValues)) {
            return std::nullopt;
        }
        return result;
    }

    Assembler assembler_;
    std::map<TensorId, Term> terms_;
};

} // namespace

Program BuildProgram(const Kernels& kernels, std::span<const Layer> layers, std::span<const Operand> inputs,
                     std::span<const Operand> outputs, bool streams) {
    Dims space = DimsOf(layers[0].Output());
    space.insert(space.begin(), armnn::MaxNumOfTensorDimensions - space.size(), 1); // the layers' ranks may differ
    Builder builder(kernels);
    for (size_t port = 0; port < inputs.size(); ++port) {
        builder.AddInput(port, inputs[port], space);
    }
    for (const Layer& layer : layers) {
        builder.AddLayer(layer);
    }
    return std::move(builder).Finish(outputs, streams);
}

bool ServesAllSizes(std::span<const Operand> inputs, const Operand& output) {
    const armnn::TensorShape& whole = output.info.GetShape();
    return std::ranges::all_of(inputs, [&](const Operand& input) {
        const size_t count = input.info.GetNumElements();
        const armnn::TensorShape& own = input.info.GetShape();
        size_t matching = 1; // elements, in the last dimensions that the two have in common
        for (unsigned int back = 1; back <= std::min(own.GetNumDimensions(), whole.GetNumDimensions()) &&
                                    own[own.GetNumDimensions() - back] == whole[whole.GetNumDimensions() - back];
             ++back) {
            matching *= own[own.GetNumDimensions() - back];
        }
        return count == whole.GetNumElements() || (!input.HasFreeSize() && matching == count);
    });
}

Program BuildConversion(const Kernels& kernels, const ElementType& from, const ElementType& to) {
    const Dims anyLength = {kMaxTensorBytes};
    Assembler assembler(kernels);
    assembler.BeginLayer("a conversion");
    const Program::ValueId input = assembler.AddInput(0, from.type, {anyLength, anyLength});
    assembler.AddOutput(assembler.Compute({.op = ElementwiseOp::Convert, .inputs = {from}, .output = to}, {input}));
    return std::move(assembler).Finish(false);
}

} // namespace tenon::neon
