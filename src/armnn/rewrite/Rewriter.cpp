#include "rewrite/Rewriter.hpp"

#include "rewrite/Passes.hpp"
#include "system/LimitChecks.hpp"

#include <algorithm>

namespace tenon {

Rewriter::Rewriter(Graph& graph, const Rule& rule, const Folding& folding)
    : Builder(graph, folding), rule_(rule), firstNewId_(graph.tensorCount), tensors_(graph.tensorCount) {
    for (const Layer& layer : graph.layers) {
        for (const Operand& input : layer.inputs) {
            if (input.constant && !input.HasFreeSize() && input.info.GetNumBytes() >= ConstantMemory::kLargeBytes) {
                ++constantReads_[input.constant.get()];
            }
        }
    }
}

void Rewriter::Run(Graph& graph, const Rule& rule, const Folding& folding) {
    const std::vector<size_t> reads = graph.CountReads();
    Rewriter rewriter(graph, rule, folding);
    for (Layer& layer : graph.layers) {
        rewriter.Visit(std::move(layer), reads);
    }

    graph.layers.assign(std::move_iterator(rewriter.layers_.begin()), std::move_iterator(rewriter.layers_.end()));
    if (graph.tensorCount > rewriter.firstNewId_ || !rewriter.replacements_.empty()) {
        RenameTensors(graph.layers, rewriter.inheritedIds_);
        RemoveDeadLayers(graph);
    }
}

void Rewriter::Visit(Layer layer, const std::vector<size_t>& reads) {
    for (Operand& input : layer.inputs) {
        if (const auto replacement = replacements_.find(input.id); replacement != replacements_.end()) {
            input = replacement->second;
        }
    }

    StandFor(layer);
    const std::optional<Operand> better = Improve(layer);
    if (!better) {
        for (const Operand& output : Store(std::move(layer)).outputs) {
            FactsOf(output.id).reads = reads[output.id];
        }
        return;
    }
    NameRequirements([&] { return Label(layer); });
    const TensorId old = layer.outputs[0].id;
    replacements_[old] = *better;
    FactsOf(better->id).reads += reads[old];
    if (better->id >= firstNewId_) {
        inheritedIds_.emplace(better->id, old);
    }
}

std::optional<Operand> Rewriter::Improve(const Layer& layer) {
    constexpr size_t kDeepest = 6;
    if (depth_ == kDeepest || layer.inputs.empty() || layer.outputs.size() != 1) {
        return std::nullopt;
    }

    std::optional<Operand> better;
    ++depth_;
    try {
        better = rule_(*this, layer);
        if (better) {
            better = Reshape(*better, SizesOf(layer.outputs[0]));
        }
    } catch (const armnn::LayerValidationException&) {
        better.reset(); // what it would build is past a limit, or is a form that its operator doesn't have
    } catch (const NeedsExample&) {
        better.reset(); // or would not hold for all sizes
    }
    --depth_;
    return better && better->info.IsTypeSpaceMatch(layer.Output()) ? better : std::nullopt;
}

std::vector<Operand> Rewriter::Append(Layer layer) {
    Prepare(layer);
    if (TryToFoldNow(layer)) {
        return std::move(layer.outputs);
    }
    if (const std::optional<Operand> better = Improve(layer)) {
        return {*better};
    }
    return Store(std::move(layer)).outputs;
}

Operand Rewriter::AddAsItIs(Layer layer) {
    Place(layer);
    return Store(std::move(layer)).outputs[0];
}

const Layer& Rewriter::Store(Layer layer) {
    const Layer& stored = layers_.emplace_back(std::move(layer));
    for (const Operand& output : stored.outputs) {
        FactsOf(output.id).producer = &stored;
    }
    return stored;
}

Rewriter::Tensor& Rewriter::FactsOf(TensorId id) {
    tensors_.resize(std::max<size_t>(tensors_.size(), id + 1));
    return tensors_[id];
}

const Layer& Rewriter::Producer(const Operand& tensor) const {
    static const Layer kConstant{LayerType::Constant};
    return tensor.constant ? kConstant : *tensors_[tensor.id].producer;
}

const Layer* Rewriter::Producer(const Operand& tensor, LayerType type) const {
    const Layer& producer = Producer(tensor);
    const bool movesData = type == LayerType::Transpose || type == LayerType::Reshape;
    const bool isOfType = type == LayerType::Transpose ? MovesAxes(producer) : producer.type == type;
    return isOfType && (!movesData || KeepsType(producer)) ? &producer : nullptr;
}

bool Rewriter::IsReadOnce(const Operand& tensor) const {
    if (!tensor.constant) {
        return tensors_[tensor.id].reads <= 1;
    }
    const auto reads = constantReads_.find(tensor.constant.get());
    return reads == constantReads_.end() || reads->second <= 1;
}

Operand ProductOf(Builder& b, const Layer& product, std::vector<Operand> inputs, const TensorInfo& type) {
    const std::shared_ptr<armnn::BaseDescriptor> descriptor = product.descriptor->Clone();
    descriptor->SetField("BiasEnabled", int64_t{inputs.size() > 2 ? 1 : 0});
    return b.AddShared(product.type, descriptor, std::move(inputs), type);
}

} // namespace tenon
