#include "TenonSchema_generated.h"
#include "formats/tenon/SavedMetadata.hpp"
#include "formats/tenon/TenonFormat.hpp"

#include <algorithm>

namespace tenon {
namespace {

/// For each formula, whether a layer or a requirement needs it.
std::vector<bool> UsedFormulas(const Graph& graph) {
    const std::deque<Formula>& formulas = graph.sizes->Formulas();
    std::vector<bool> isUsed(formulas.size());
    const auto use = [&](Size size) {
        if (size.IsFree()) {
            isUsed[size.GetFormula()->index] = true;
        }
    };
    for (const Layer& layer : graph.layers) {
        if (layer.descriptor->m_FreeFields) {
            for (const FreeField& field : layer.descriptor->m_FreeFields->list) {
                std::ranges::for_each(field.values, use);
            }
        }
        if (layer.type == LayerType::Input) {
            std::ranges::for_each(SizesOf(layer.outputs[0]), use);
        }
    }
    std::ranges::for_each(graph.sizes->Requirements(), use, &SizeTable::Requirement::truth);

    for (size_t index = formulas.size(); index-- > 0;) {
        if (!isUsed[index]) {
            continue;
        }
        std::ranges::for_each(formulas[index].operands, use);
        for (const Term& term : formulas[index].terms) {
            std::ranges::for_each(term.factors, [&](uint32_t factor) { isUsed[factor] = true; });
        }
    }
    return isUsed;
}

class Writer {
public:
    Writer(const Graph& graph, const ModelSource& source)
        : graph_(graph), source_(source), numbers_(graph.tensorCount), inputs_(PortLayers(graph, LayerType::Input)) {}

    std::string Run() {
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
        const auto freeInputs = builder_.CreateVector(WriteFreeInputs());
        const SavedMetadata metadata = SaveMetadata(builder_, source_.metadata);
        saved::FinishSizePrefixedModelBuffer(
            builder_, saved::CreateModel(builder_, kTenonFormatVersion, layerList, formulas, requirements, freeInputs,
                                         source_.hasUsableSizes, metadata.entries, metadata.inputs, metadata.outputs));

        std::string file(reinterpret_cast<const char*>(builder_.GetBufferPointer()), builder_.GetSize());
        file.resize(AlignData(file.size()));
        return file + data_;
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
        const std::vector<bool> isUsed = UsedFormulas(graph_);
        for (const Formula& formula : graph_.sizes->Formulas()) {
            saved_.push_back(isUsed[formula.index] ? Write(formula) : Number(0));
        }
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
        for (const Port& port : source_.inputs) {
            const auto axes = builder_.CreateVector(std::vector<uint32_t>(port.freeAxes.begin(), port.freeAxes.end()));
            const auto names = builder_.CreateVectorOfStrings(port.sizeNames);
            inputs.push_back(saved::CreateFreeInput(builder_, axes, names, port.takesAnyBatch));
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
        int64_t dataOffset = -1;
        if (tensor.constant) {
            data_.resize(AlignData(data_.size()));
            dataOffset = static_cast<int64_t>(data_.size());
            data_.append(static_cast<const char*>(tensor.constant.get()), tensor.info.GetNumBytes());
        }
        Dims dims;
        std::vector<saved::Size> sizes;
        if (!tensor.HasFreeSize()) {
            dims = DimsOf(tensor.info);
        } else if (const auto input = std::ranges::find(inputs_, writer); input != inputs_.end()) {
            const auto port = static_cast<size_t>(input - inputs_.begin());
            dims = port < source_.inputs.size() ? DimsOf(source_.inputs[port].info) : Dims();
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

        const auto type = builder_.CreateSharedString(NameOf(layer.type));
        const auto name = builder_.CreateString(layer.name);
        const auto hint = builder_.CreateSharedString(layer.preferredBackend);
        const auto fieldList = builder_.CreateVector(fields);
        const auto inputList = builder_.CreateVector(inputs);
        return saved::CreateLayer(builder_, type, name, layer.index, fieldList, inputList,
                                  builder_.CreateVector(outputs), hint);
    }

    const Graph& graph_;
    const ModelSource& source_;
    flatbuffers::FlatBufferBuilder builder_;
    std::string data_;
    std::vector<uint32_t> numbers_; // by tensor id
    uint32_t tensorCount_ = 0;
    std::vector<const Layer*> inputs_; // the public ones first
    std::vector<flatbuffers::Offset<saved::Formula>> formulas_;
    std::vector<saved::Size> saved_; // by the index of the graph's formula
};

} // namespace

std::string WriteTenon(Graph graph, const ModelSource& source) {
    AddConstantLayers(graph);
    return Writer(graph, source).Run();
}

} // namespace tenon
