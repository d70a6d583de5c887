#include "TenonSchema_generated.h"
#include "formats/tenon/SavedMetadata.hpp"
#include "formats/tenon/TenonFormat.hpp"
#include "graph/Program.hpp"

#include <algorithm>
#include <map>

namespace tenon {
namespace {

bool HasDeclaredSizes(const Layer& layer) {
    return layer.type == LayerType::Input || layer.type == LayerType::ControlFlow;
}

/// The free sizes that can't be inferred.
Sizes SavedSizes(const Graph& graph) {
    Sizes sizes;
    for (const Layer& layer : graph.layers) {
        if (layer.descriptor->m_FreeFields) {
            for (const FreeField& field : layer.descriptor->m_FreeFields->list) {
                sizes.Append(field.values);
            }
        }
        for (size_t slot = 0; HasDeclaredSizes(layer) && slot < layer.outputs.size(); ++slot) {
            sizes.Append(SizesOf(layer.outputs[slot]));
        }
    }
    std::ranges::transform(graph.sizes->Requirements(), std::back_inserter(sizes), &SizeTable::Requirement::truth);
    return sizes;
}

/// A file while it is written.
struct SavedFile {
    /// Graphs that share a constant share its bytes.
    int64_t OffsetOf(const Operand& constant) {
        const size_t bytes = constant.info.GetNumBytes();
        const auto [known, isNew] = offsets.try_emplace({constant.constant.get(), bytes}, AlignData(data.size()));
        if (isNew) {
            data.resize(known->second);
            data.append(static_cast<const char*>(constant.constant.get()), bytes);
        }
        return static_cast<int64_t>(known->second);
    }

    std::string Finish(flatbuffers::Offset<saved::Model> root) {
        saved::FinishSizePrefixedModelBuffer(builder, root);
        std::string file(reinterpret_cast<const char*>(builder.GetBufferPointer()), builder.GetSize());
        file.resize(AlignData(file.size()));
        return file + data;
    }

    flatbuffers::FlatBufferBuilder builder;
    std::string data;
    std::map<std::pair<const void*, size_t>, size_t> offsets; // by address and size
};

Graph WithConstantLayers(Graph graph) {
    AddConstantLayers(graph);
    return graph;
}

/// Writes one graph.
class Writer {
public:
    using Models = std::vector<flatbuffers::Offset<saved::Model>>;

    /// `source` is null for a function.
    Writer(SavedFile& file, const Graph& graph, const ModelSource* source)
        : file_(file),
          builder_(file.builder),
          graph_(WithConstantLayers(graph)),
          source_(source),
          numbers_(std::max<TensorId>(graph.tensorCount, 1)), // a formula's layer reads tensor 0, even if there is none
          inputs_(PortLayers(graph_, LayerType::Input)) {}

    flatbuffers::Offset<saved::Model> Run(const Models& otherSignatures = {}) {
        WriteFormulas();
        std::vector<flatbuffers::Offset<saved::Layer>> layers;
        layers.reserve(graph_.layers.size());
        for (const Layer& layer : graph_.layers) {
            layers.push_back(Write(layer));
            for (const Operand& output : layer.outputs) {
                numbers_[output.id] = tensorCount_++;
            }
        }
        const auto layerList = builder_.CreateVector(layers);
        const auto formulas = builder_.CreateVector(formulas_);
        const auto requirements = builder_.CreateVector(WriteRequirements());
        if (source_ == nullptr) {
            return saved::CreateModel(builder_, kTenonFormatVersion, layerList, formulas, requirements);
        }
        const auto freeInputs = builder_.CreateVector(WriteFreeInputs());
        const SavedMetadata metadata = SaveMetadata(builder_, source_->metadata);
        const auto signature = source_->signatures.empty() ? 0 : builder_.CreateString(source_->signature);
        const auto others = builder_.CreateVector(otherSignatures);
        return saved::CreateModel(builder_, kTenonFormatVersion, layerList, formulas, requirements, freeInputs,
                                  source_->hasUsableSizes, metadata.entries, metadata.inputs, metadata.outputs,
                                  signature, others);
    }

private:
    saved::Size Saved(Size size) const {
        return size.IsFree() ? saved_[size.GetFormula()->index] : Number(size.Number());
    }
    static saved::Size Number(int64_t number) { return {number, -1}; }

    std::vector<saved::Size> Saved(const Sizes& sizes) const {
        std::vector<saved::Size> list;
        std::ranges::transform(sizes, std::back_inserter(list), [&](Size size) { return Saved(size); });
        return list;
    }

    saved::Size AddFormula(saved::FormulaKind kind, const std::vector<saved::Size>& operands,
                           const Layer* layer = nullptr) {
        std::vector<flatbuffers::Offset<saved::Tensor>> inputs;
        for (size_t slot = 0; layer != nullptr && slot < layer->inputs.size(); ++slot) {
            inputs.push_back(Write(layer->inputs[slot], {}));
        }
        const auto savedLayer = layer == nullptr ? flatbuffers::Offset<saved::Layer>() : Write(*layer);
        formulas_.push_back(
            saved::CreateFormulaDirect(builder_, kind, &operands, savedLayer, layer == nullptr ? nullptr : &inputs));
        return {0, std::ssize(formulas_) - 1};
    }

    saved::Size WriteName(const Formula& name) {
        if (source_ == nullptr) {
            return AddFormula(saved::FormulaKind::Counter, {Number(name.constant)});
        }
        for (size_t input = 0; input < inputs_.size(); ++input) {
            const Sizes sizes = SizesOf(inputs_[input]->outputs[0]);
            if (const auto axis = std::ranges::find(sizes, Size(name)); axis != sizes.end()) {
                return AddFormula(saved::FormulaKind::Input,
                                  {Number(static_cast<int64_t>(input)), Number(axis - sizes.begin())});
            }
        }
        throw armnn::InvalidArgumentException("a free size belongs to no input");
    }

    saved::Size WritePolynomial(const Formula& polynomial) {
        std::vector<saved::Size> terms = {Number(polynomial.constant)};
        for (const Term& term : polynomial.terms) {
            std::vector<saved::Size> factors = {Number(term.coefficient)};
            for (const uint32_t factor : term.factors) {
                factors.push_back(saved_[factor]);
            }
            terms.push_back(AddFormula(saved::FormulaKind::Product, factors));
        }
        return AddFormula(saved::FormulaKind::Sum, terms);
    }

    saved::Size Write(const Formula& formula) {
        using enum saved::FormulaKind;
        constexpr saved::FormulaKind kKinds[] = {Input,   Sum,      Quotient, Minimum,    Maximum, Broadcast,
                                                 IsEqual, IsAtMost, Select,   Elementwise}; // by Formula::Kind
        if (formula.kind == Formula::Kind::Name) {
            return WriteName(formula);
        }
        return formula.kind == Formula::Kind::Polynomial ? WritePolynomial(formula)
                                                         : AddFormula(kKinds[static_cast<size_t>(formula.kind)],
                                                                      Saved(formula.operands), formula.layer.get());
    }

    void WriteFormulas() {
        saved_.resize(graph_.sizes->Formulas().size(), Number(0));
        for (const uint32_t index : PartsOfFormulas(SavedSizes(graph_))) {
            saved_[index] = Write(graph_.sizes->Formulas()[index]);
        }
    }

    flatbuffers::Offset<saved::Function> Write(const Function& function) {
        const SizeTable& table = *function.graph.sizes;
        std::vector<flatbuffers::Offset<saved::Counter>> counters;
        for (size_t name = 0; name < function.counters.size(); ++name) {
            const IntegerRange range = table.RangeOfName(name);
            counters.push_back(saved::CreateCounter(builder_, builder_.CreateString(table.Names()[name]),
                                                    function.counters[name], name < table.CallersNameCount(),
                                                    range.lowest, range.highest));
        }
        const auto graph = Writer(file_, function.graph, nullptr).Run();
        return saved::CreateFunctionDirect(builder_, graph, &function.inputs, &function.outputs, &counters);
    }

    flatbuffers::Offset<saved::Program> Write(const Program& program) {
        std::vector<flatbuffers::Offset<saved::Function>> functions;
        functions.reserve(program.functions.size());
        for (const Function& function : program.functions) {
            functions.push_back(Write(function));
        }
        std::vector<flatbuffers::Offset<saved::Instruction>> instructions;
        instructions.reserve(program.instructions.size());
        for (const Instruction& one : program.instructions) {
            instructions.push_back(
                saved::CreateInstructionDirect(builder_, static_cast<saved::InstructionKind>(one.kind), &one.sources,
                                               &one.targets, static_cast<uint32_t>(one.place), one.text.c_str()));
        }
        return saved::CreateProgramDirect(builder_, &functions, &instructions, &program.results,
                                          static_cast<uint32_t>(program.variableCount),
                                          static_cast<uint32_t>(program.counterCount));
    }

    std::vector<flatbuffers::Offset<saved::Requirement>> WriteRequirements() {
        std::vector<flatbuffers::Offset<saved::Requirement>> requirements;
        for (const SizeTable::Requirement& requirement : graph_.sizes->Requirements()) {
            const saved::Size truth = Saved(requirement.truth);
            requirements.push_back(
                saved::CreateRequirement(builder_, &truth, builder_.CreateString(requirement.reason)));
        }
        return requirements;
    }

    std::vector<flatbuffers::Offset<saved::FreeInput>> WriteFreeInputs() {
        std::vector<flatbuffers::Offset<saved::FreeInput>> inputs;
        for (const Port& port : source_->inputs) {
            const uint32_t branch = source_->inputBranches.empty() ? 0 : source_->inputBranches[inputs.size()];
            const auto axes = builder_.CreateVector(std::vector<uint32_t>(port.freeAxes.begin(), port.freeAxes.end()));
            const auto names = builder_.CreateVectorOfStrings(port.sizeNames);
            inputs.push_back(saved::CreateFreeInput(builder_, axes, names, port.takesAnyBatch, branch));
        }
        return inputs;
    }

    flatbuffers::Offset<saved::Field> Write(const std::string& name, const armnn::FieldValue& value,
                                            const Sizes* free) {
        const auto sizes = free == nullptr ? 0 : builder_.CreateVectorOfStructs(Saved(*free));
        const auto field = [&](saved::Value kind, auto table) {
            return saved::CreateField(builder_, builder_.CreateSharedString(name), kind, table.Union(), sizes);
        };
        if (const auto* integer = std::get_if<int64_t>(&value)) {
            return field(saved::Value::Integer, saved::CreateInteger(builder_, *integer));
        }
        if (const auto* text = std::get_if<std::string>(&value)) {
            return field(saved::Value::Text, saved::CreateText(builder_, builder_.CreateString(*text)));
        }
        if (const auto* list = std::get_if<std::vector<int64_t>>(&value)) {
            return field(saved::Value::List, saved::CreateListDirect(builder_, list));
        }

        // FlatBuffers would leave out -0, as equal to the default.
        builder_.ForceDefaults(true);
        const auto real = saved::CreateReal(builder_, std::get<float>(value));
        builder_.ForceDefaults(false);
        return field(saved::Value::Real, real);
    }

    /// `writer` is the layer whose output it is, or null.
    flatbuffers::Offset<saved::Tensor> Write(const Operand& tensor, const Layer* writer) {
        const int64_t dataOffset = tensor.constant ? file_.OffsetOf(tensor) : -1;
        Dims dims;
        std::vector<saved::Size> sizes;
        if (!tensor.HasFreeSize()) {
            dims = DimsOf(tensor.info);
        } else if (writer != nullptr && HasDeclaredSizes(*writer)) {
            const auto port = static_cast<size_t>(std::ranges::find(inputs_, writer) - inputs_.begin());
            dims = source_ != nullptr && port < source_->inputs.size() ? DimsOf(source_->inputs[port].info) : Dims();
            sizes = Saved(SizesOf(tensor));
        }
        const std::vector<uint32_t> shape(dims.begin(), dims.end());
        const std::vector<float> scales = tensor.info.GetQuantizationScales();
        const auto axis = tensor.info.GetQuantizationDim();
        return saved::CreateTensorDirect(
            builder_, NameOf(tensor.info.GetDataType()), &shape, &scales, tensor.info.GetQuantizationOffset(),
            axis ? static_cast<int32_t>(axis.value()) : -1, dataOffset, tensor.HasFreeSize() ? &sizes : nullptr);
    }

    flatbuffers::Offset<saved::Layer> Write(const Layer& layer) {
        std::vector<flatbuffers::Offset<saved::Field>> fields;
        for (const auto& [name, value] : layer.descriptor->GetFields()) {
            fields.push_back(Write(name, value, FindFreeField(*layer.descriptor, name)));
        }
        std::vector<uint32_t> inputs(layer.inputs.size());
        std::ranges::transform(layer.inputs, inputs.begin(), [&](const Operand& input) { return numbers_[input.id]; });
        std::vector<flatbuffers::Offset<saved::Tensor>> outputs;
        outputs.reserve(layer.outputs.size());
        for (const Operand& output : layer.outputs) {
            outputs.push_back(Write(output, &layer));
        }

        const auto program = layer.type == LayerType::ControlFlow
                                 ? Write(*layer.Parameters<ControlFlowDescriptor>().program)
                                 : flatbuffers::Offset<saved::Program>();
        const auto type = builder_.CreateSharedString(NameOf(layer.type));
        const auto name = builder_.CreateString(layer.name);
        const auto hint = builder_.CreateSharedString(layer.preferredBackend);
        const auto fieldList = builder_.CreateVector(fields);
        const auto inputList = builder_.CreateVector(inputs);
        return saved::CreateLayer(builder_, type, name, layer.index, fieldList, inputList,
                                  builder_.CreateVector(outputs), hint, program);
    }

    SavedFile& file_;
    flatbuffers::FlatBufferBuilder& builder_;
    Graph graph_;
    const ModelSource* source_;
    std::vector<uint32_t> numbers_; // by tensor id
    uint32_t tensorCount_ = 0;
    std::vector<const Layer*> inputs_; // the public ones first
    std::vector<flatbuffers::Offset<saved::Formula>> formulas_;
    std::vector<saved::Size> saved_; // by the index of the graph's formula
};

} // namespace

std::string WriteTenon(const Graph& graph, const ModelSource& source) {
    SavedFile file;
    return file.Finish(Writer(file, graph, &source).Run());
}

std::string WriteTenon(const std::vector<SavedSignature>& signatures) {
    SavedFile file;
    Writer::Models others;
    for (size_t index = 1; index < signatures.size(); ++index) {
        others.push_back(Writer(file, signatures[index].graph, &signatures[index].source).Run());
    }
    return file.Finish(Writer(file, signatures[0].graph, &signatures[0].source).Run(others));
}

std::string WriteTenonAround(std::string original) {
    SavedFile file;
    saved::ModelBuilder model(file.builder);
    model.add_format_version(kTenonFormatVersion);
    model.add_original_size(original.size());
    file.data = std::move(original);
    return file.Finish(model.Finish());
}

} // namespace tenon
