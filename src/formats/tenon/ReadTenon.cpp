#include "TenonSchema_generated.h"
#include "formats/import/FlatBuffers.hpp"
#include "formats/tenon/SavedMetadata.hpp"
#include "formats/tenon/TenonFormat.hpp"
#include "graph/Program.hpp"
#include "ops/Inference.hpp"
#include "ops/Operators.hpp"
#include "ops/ShapeArithmetic.hpp"
#include "system/LimitChecks.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>

namespace tenon {
namespace {

constexpr size_t kPrefixBytes = sizeof(flatbuffers::uoffset_t);

/// A program has no more for each layer that a model may have.
constexpr size_t kVariablesForLayer = 4;

size_t FlatBufferSize(const ModelBytes& bytes) { return kPrefixBytes + flatbuffers::GetPrefixedSize(bytes.Data()); }
size_t DataStart(const ModelBytes& bytes) { return AlignData(FlatBufferSize(bytes)); }

armnn::FieldValue ValueOf(const saved::Field& field) {
    if (const auto* integer = field.value_as_Integer()) {
        return integer->value();
    }
    if (const auto* real = field.value_as_Real()) {
        return real->value();
    }
    if (const auto* text = field.value_as_Text()) {
        return text->value()->str();
    }
    if (const auto* list = field.value_as_List()) {
        return Elements(list->value());
    }
    throw armnn::InvalidArgumentException("a field's value is of an unknown kind");
}

TensorInfo InfoOf(const saved::Tensor& tensor) {
    DataType type{};
    armnn::fields::Decode(tensor.type()->str(), type);
    TensorInfo info(ShapeOf(Dims(tensor.shape()->begin(), tensor.shape()->end())), type, 0, tensor.offset(),
                    tensor.data_offset() >= 0);
    info.SetQuantizationScales(Elements(tensor.scales()));
    if (tensor.quantized_dimension() >= 0) {
        info.SetQuantizationDim(static_cast<unsigned int>(tensor.quantized_dimension()));
    }
    return info;
}

void CheckSaved(bool condition, const char* fault) {
    if (!condition) {
        throw armnn::InvalidArgumentException(fault);
    }
}

/// Version 1 took a matrix's adjoint to be its transpose.
void UpgradeFromVersion1(armnn::BaseDescriptor& descriptor) {
    if (auto* product = dynamic_cast<armnn::BatchMatMulDescriptor*>(&descriptor)) {
        product->m_TransposeX |= std::exchange(product->m_AdjointX, false);
        product->m_TransposeY |= std::exchange(product->m_AdjointY, false);
    }
}

/// Reads one graph of a verified file. Its functions throw armnn::Exception.
class Reader {
public:
    Reader(const ModelBytes& bytes, const saved::Model& model) : bytes_(bytes), model_(model) {
        if (model.layers() == nullptr) {
            bytes.Fail("the Tenon model is damaged: it has no layers");
        }
    }

    /// Fills an empty graph. `shapes` are those of the inputs, or for a function one list of its counters.
    Graph Read(Graph graph, const std::vector<Sizes>& shapes) {
        try {
            ReadSizes(shapes);
        } catch (const armnn::Exception& error) {
            bytes_.Fail("{}", FaultOrRethrow(error));
        }
        graph.sizes->NameLayer(nullptr);
        for (const saved::Layer* layer : *model_.layers()) {
            try {
                graph.layers.push_back(ReadLayer(*layer, graph));
            } catch (const armnn::InvalidArgumentException& error) {
                bytes_.Fail("layer {} '{}' ({}): {}", layer->index(), Printable(layer->name()->string_view()),
                            Printable(layer->type()->string_view()), error.what());
            }
        }
        return graph;
    }

    /// The public inputs or outputs. Inputs have their default sizes, and outputs no infos.
    std::vector<Port> Ports(LayerType type) const {
        Graph ports;
        for (const saved::Layer* stored : *model_.layers()) {
            if (stored->type()->string_view() != NameOf(type)) {
                continue;
            }
            Layer& layer = ports.layers.emplace_back(ReadWithoutOutputs(*stored));
            for (const saved::Tensor* tensor : *stored->outputs()) {
                layer.outputs.push_back({0, InfoOf(*tensor)});
            }
            CheckSaved(layer.inputs.size() + layer.outputs.size() == 1 && layer.outputs.size() == OutputCount(layer),
                       "a port has the wrong tensors");
        }
        return PublicPorts(ports, type);
    }

    void AddFreeAxes(ModelSource& source) const {
        std::vector<Port>& inputs = source.inputs;
        const auto* list = model_.free_inputs();
        if (list == nullptr || list->size() == 0) {
            return;
        }
        CheckSaved(list->size() == inputs.size(), "it doesn't say of each input which sizes are free");
        for (flatbuffers::uoffset_t index = 0; index < inputs.size(); ++index) {
            const saved::FreeInput& stored = *list->Get(index);
            Port& port = inputs[index];
            port.freeAxes.assign(stored.free_axes()->begin(), stored.free_axes()->end());
            port.sizeNames = TextsOf(*stored.size_names());
            port.takesAnyBatch = stored.takes_any_batch();
            source.inputBranches.push_back(stored.branch());
            port.resizableAxes.assign(port.takesAnyBatch ? 1 : 0, 0);

            const size_t rank = DimsOf(port.info).size();
            Dims axes = port.resizableAxes;
            axes.insert(axes.end(), port.freeAxes.begin(), port.freeAxes.end());
            CheckSaved(std::ranges::adjacent_find(axes, std::greater_equal()) == axes.end() &&
                           (axes.empty() || axes.back() < rank) &&
                           (port.sizeNames.empty() || port.sizeNames.size() == rank),
                       "an input's free sizes don't suit its shape");
        }
    }

private:
    void ReadSizes(const std::vector<Sizes>& shapes) {
        if (model_.formulas() != nullptr) {
            for (const saved::Formula* formula : *model_.formulas()) {
                formulas_.push_back(Evaluate(*formula, shapes));
            }
        }
        if (model_.requirements() != nullptr) {
            for (const saved::Requirement* requirement : *model_.requirements()) {
                Require(IsTrue(SizeOf(requirement->truth())), "{}", Printable(requirement->reason()->string_view()));
            }
        }
    }

    Layer ReadLayer(const saved::Layer& stored, Graph& graph) const {
        Layer layer = ReadWithoutOutputs(stored);
        for (const saved::Tensor* tensor : *stored.outputs()) {
            Operand& output = layer.outputs.emplace_back(graph.NewTensor(InfoOf(*tensor)));
            CheckSaved(output.info.IsConstant() == (layer.type == LayerType::Constant),
                       "only a Constant layer has data, and each must");
            if (output.info.IsConstant()) {
                const size_t offset = DataStart(bytes_) + SaturatedSize(static_cast<int64_t>(tensor->data_offset()));
                CheckSaved(bytes_.Contains(offset, ByteCount(output.info)),
                           "its data is past the end: the file is truncated");
                output.constant = bytes_.Constant(offset, output.info);
            } else if (tensor->sizes() != nullptr &&
                       (layer.type == LayerType::Input || layer.type == LayerType::ControlFlow)) {
                SetSizes(output, SizesIn(*tensor->sizes()));
            } else if (tensor->sizes() != nullptr) {
                output.info.SetShape(armnn::TensorShape(armnn::Dimensionality::NotSpecified));
            }
        }
        return layer;
    }

    Function ReadFunction(const saved::Function& stored) const {
        Function function{.graph = {.origin = bytes_.Origin(), .constants = bytes_.Constants()}};
        function.inputs = Elements(stored.inputs());
        function.outputs = Elements(stored.outputs());
        const auto table = std::make_shared<SizeTable>(std::vector<std::string>(), std::nullopt);
        function.graph.sizes = table;
        Sizes counters;
        for (const saved::Counter* counter : *stored.counters()) {
            const bool isCallers = counter->is_callers() && table->CallersNameCount() == counters.size();
            CheckSaved(counter->lowest() <= 0 && counter->highest() > 0, "a size has an impossible range");
            counters.push_back(table->AddName(counter->name()->str(),
                                              isCallers ? SizeTable::Giver::Caller : SizeTable::Giver::Data,
                                              {counter->lowest(), counter->highest()}));
            function.counters.push_back(counter->index());
        }
        Reader reader(bytes_, *stored.graph());
        reader.isFunction_ = true;
        function.graph = reader.Read(std::move(function.graph), {counters});
        return function;
    }

    Program ReadProgram(const saved::Program* stored) const {
        CheckSaved(stored != nullptr && !isFunction_, "it has no program, or is within one");
        CheckLayerLimit(std::max(stored->variable_count(), stored->counter_count()) / kVariablesForLayer, "variables");
        Program program;
        program.variableCount = stored->variable_count();
        program.counterCount = stored->counter_count();
        program.results = Elements(stored->results());
        for (const saved::Function* function : *stored->functions()) {
            program.functions.push_back(ReadFunction(*function));
        }
        for (const saved::Instruction* one : *stored->instructions()) {
            program.instructions.push_back({static_cast<Instruction::Kind>(one->kind()), Elements(one->sources()),
                                            Elements(one->targets()), one->place(), one->text()->str()});
        }
        return program;
    }

    /// The verifier lets a struct of 64-bit numbers be misaligned.
    Size SizeOf(const void* address) const {
        saved::Size size;
        std::memcpy(static_cast<void*>(&size), address, sizeof(size));
        CheckSaved(size.formula() < std::ssize(formulas_), "a size has a formula that doesn't come before it");
        return size.formula() < 0 ? size.number() : formulas_[static_cast<size_t>(size.formula())];
    }

    Sizes SizesIn(const flatbuffers::Vector<const saved::Size*>& list) const {
        Sizes sizes;
        for (size_t index = 0; index < list.size(); ++index) {
            sizes.push_back(SizeOf(list.Data() + index * sizeof(saved::Size)));
        }
        return sizes;
    }

    Layer ReadWithoutOutputs(const saved::Layer& stored) const {
        const Operator* definition = FindOperator(stored.type()->string_view());
        CheckSaved(definition != nullptr, "this version of Tenon has no such layer");
        const auto descriptor = definition->descriptor.make();
        for (const saved::Field* field : *stored.fields()) {
            const std::string name = field->name()->str();
            if (!descriptor->SetField(name, ValueOf(*field))) {
                throw armnn::InvalidArgumentException(
                    fmt::format("this version of Tenon doesn't know its field '{}'", Printable(name)));
            }
            if (field->sizes() != nullptr) {
                const Sizes sizes = SizesIn(*field->sizes());
                CheckSaved(MayBeFree(name) && (field->value_as_List() != nullptr || sizes.size() == 1),
                           "a field can't have such free sizes");
                field->value_as_List() != nullptr ? SetField(*descriptor, name.c_str(), sizes)
                                                  : SetField(*descriptor, name.c_str(), sizes[0]);
            } else if (descriptor->m_FreeFields) {
                CheckSaved(FindFreeField(*descriptor, name) == nullptr, "a field is given twice");
            }
        }
        if (auto* flow = dynamic_cast<ControlFlowDescriptor*>(descriptor.get())) {
            flow->program = std::make_shared<const Program>(ReadProgram(stored.program()));
        }
        if (model_.format_version() == 1) {
            UpgradeFromVersion1(*descriptor);
        }

        Layer layer{definition->type,
                    descriptor,
                    {},
                    {},
                    stored.name()->str(),
                    static_cast<size_t>(stored.index()),
                    stored.backend_hint()->str()};
        for (const uint32_t input : *stored.inputs()) {
            layer.inputs.push_back({input, {}});
        }
        return layer;
    }

    Size EvaluateElementwise(const saved::Formula& formula, const Sizes& operands) const {
        CheckSaved(formula.layer() != nullptr && formula.layer_inputs() != nullptr &&
                       formula.layer_inputs()->size() == operands.size() && operands.size() <= 3,
                   "a formula has no layer for its operands");
        Graph unused;
        Layer layer = ReadLayer(*formula.layer(), unused);
        layer.inputs.clear();
        for (const saved::Tensor* tensor : *formula.layer_inputs()) {
            layer.inputs.push_back({0, InfoOf(*tensor)});
        }
        ValidateLayer(layer);
        CheckSaved(AsElementwise(layer).has_value(), "a formula's layer is not elementwise");
        return ApplyToElements(layer, operands);
    }

    Size Evaluate(const saved::Formula& formula, const std::vector<Sizes>& shapes) const {
        const Sizes operands = SizesIn(*formula.operands());
        CheckSaved(!operands.empty(), "a formula has no operands");
        const Size first = operands.front();
        const Size last = operands.back();
        switch (formula.kind()) {
        case saved::FormulaKind::Input: {
            CheckSaved(!operands.HasFree(), "a formula names no input");
            const auto input = static_cast<size_t>(first.Number());
            const auto axis = static_cast<size_t>(last.Number());
            CheckSaved(input < shapes.size() && axis < shapes[input].size(), "a formula names no input");
            return shapes[input][axis];
        }
        case saved::FormulaKind::Counter:
            CheckSaved(isFunction_ && !first.IsFree() && std::cmp_less(first.Number(), shapes[0].size()) &&
                           first.Number() >= 0,
                       "a formula names no counter");
            return shapes[0][static_cast<size_t>(first.Number())];
        case saved::FormulaKind::Sum:
            return std::accumulate(operands.begin(), operands.end(), Size(0));
        case saved::FormulaKind::Product:
            return std::accumulate(operands.begin(), operands.end(), Size(1), std::multiplies());
        case saved::FormulaKind::Quotient:
            return first / last;
        case saved::FormulaKind::Minimum:
            return Min(first, last);
        case saved::FormulaKind::Maximum:
            return Max(first, last);
        case saved::FormulaKind::Broadcast:
            return std::accumulate(operands.begin(), operands.end(), Size(1), Broadcasted);
        case saved::FormulaKind::IsEqual:
            return IsEqual(first, last).Truth();
        case saved::FormulaKind::IsAtMost:
            return (first <= last).Truth();
        case saved::FormulaKind::Select:
            CheckSaved(operands.size() == 3, "a choice needs three operands");
            return Select(IsTrue(first), operands[1], last);
        case saved::FormulaKind::Elementwise:
            return EvaluateElementwise(formula, operands);
        }
        throw armnn::InvalidArgumentException("a formula is of an unknown kind");
    }

    const ModelBytes& bytes_;
    const saved::Model& model_;
    bool isFunction_ = false;
    Sizes formulas_;
};

const saved::Model& VerifiedRoot(const ModelBytes& bytes) {
    const size_t size = FlatBufferSize(bytes);
    if (!bytes.Contains(0, size) || !VerifyFlatBuffer(bytes, size, saved::VerifySizePrefixedModelBuffer)) {
        bytes.Fail("the Tenon model is truncated or damaged");
    }
    const saved::Model& root = *saved::GetSizePrefixedModel(bytes.Data());
    if (root.format_version() > kTenonFormatVersion) {
        bytes.Fail("the file has format version {}, and this Tenon reads up to {}: use a newer one",
                   root.format_version(), kTenonFormatVersion);
    }
    if (root.format_version() == 0) {
        bytes.Fail("the Tenon model is damaged: it has no version");
    }
    return root;
}

} // namespace

bool IsTenonFile(const ModelBytes& bytes) { return bytes.Has(2 * kPrefixBytes, saved::ModelIdentifier()); }

std::optional<ModelBytes> OriginalInTenon(const ModelBytes& bytes) {
    const uint64_t size = VerifiedRoot(bytes).original_size();
    if (size == 0) {
        return std::nullopt;
    }
    if (!bytes.Contains(DataStart(bytes), size)) {
        bytes.Fail("the Tenon model is truncated");
    }
    const uint8_t* first = bytes.Data() + DataStart(bytes);
    ModelBytes original(bytes.Origin(), {first, first + size});
    if (IsTenonFile(original)) {
        bytes.Fail("the Tenon model is damaged: it holds another");
    }
    return original;
}

ModelSource OpenTenon(const ModelBytes& bytes, const std::string& signature) {
    std::vector<const saved::Model*> models = {&VerifiedRoot(bytes)};
    if (const auto* others = models[0]->other_signatures()) {
        models.insert(models.end(), others->begin(), others->end());
    }
    std::vector<std::string> signatures;
    for (size_t index = 0; models[0]->signature() != nullptr && index < models.size(); ++index) {
        signatures.push_back(flatbuffers::GetString(models[index]->signature()));
    }
    const saved::Model* model = models[FindSignature(signatures, signature, bytes.Origin())];

    const auto read = [bytes, model](Graph empty, const std::vector<Sizes>& shapes) {
        return Reader(bytes, *model).Read(std::move(empty), shapes);
    };
    ModelSource source{.origin = bytes.Origin(),
                       .constants = bytes.Constants(),
                       .hasUsableSizes = model->has_default_sizes(),
                       .read = read,
                       .content = std::bind_front(&ModelBytes::Copy, bytes),
                       .signatures = std::move(signatures),
                       .signature = flatbuffers::GetString(model->signature())};
    try {
        const Reader reader(bytes, *model);
        source.inputs = reader.Ports(LayerType::Input);
        reader.AddFreeAxes(source);
        source.metadata = LoadMetadata(*model, source.inputs.size(), reader.Ports(LayerType::Output).size());
    } catch (const armnn::InvalidArgumentException& error) {
        bytes.Fail("the Tenon model is damaged: {}", error.what());
    }
    return source;
}

} // namespace tenon
