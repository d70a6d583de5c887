#include "Compiler.hpp"

#include <tenon/backend/Convolution.hpp>
#include <tenon/backend/Elementwise.hpp>

#include <algorithm>
#include <map>

namespace accelerator {
namespace {

using namespace tenon;

/// The banks are the step's inputs, of which the last holds all parameters, then its outputs, and then its scratch.
class Compiler {
public:
    explicit Compiler(const SubgraphView& subgraph) : subgraph_(subgraph) {
        for (const Operand& input : subgraph.inputs) {
            addresses_[input.id] = {bankCount_++};
        }
        parameterBank_ = bankCount_++;
        for (const Operand& output : subgraph.outputs) {
            addresses_[output.id] = {bankCount_++};
            ++reads_[output.id];
        }
        for (const Layer& layer : subgraph.layers) {
            ++reads_[layer.inputs[0].id];
        }
    }

    Step Run() && {
        Step step{{"AcceleratorCommandList"}, subgraph_.inputs, subgraph_.outputs, {}};
        for (const Layer& layer : subgraph_.layers) {
            step.layers.push_back(step.layers.size());
            if (const std::optional<Limits> limits = LimitsOf(layer)) {
                AddClamp(layer, *limits);
            } else {
                AddConvolution(layer);
            }
        }

        // A constant of our own: the core uploads it once, when the network is loaded.
        const auto parameters = std::make_shared<std::vector<int8_t>>(std::move(parameters_));
        step.inputs.push_back(
            {0, TensorInfo(ShapeOf({parameters->size()}), DataType::Int8), {parameters, parameters->data()}});
        step.workload.scratchBytes = scratchBytes_;
        step.workload.run = [commands = std::move(commands_)](const TensorPack& pack) {
            std::vector<const void*> banks(pack.inputs.begin(), pack.inputs.end());
            banks.insert(banks.end(), pack.outputs.begin(), pack.outputs.end());
            banks.push_back(pack.scratch);
            for (const Command& command : commands) {
                const ScopedEvent event(pack, std::holds_alternative<Convolve>(command) ? "convolve" : "clamp");
                Simulator::Execute(command, banks);
            }
        };
        return step;
    }

private:
    /// A tensor that stays inside the subgraph gets its place in scratch.
    Address AddressOf(const Operand& tensor) {
        const auto [entry, isNew] = addresses_.try_emplace(tensor.id, Address{bankCount_, scratchBytes_});
        scratchBytes_ += isNew ? tensor.info.GetNumBytes() : 0;
        return entry->second;
    }

    template <typename T>
    void Append(T value) {
        const auto* bytes = reinterpret_cast<const int8_t*>(&value);
        parameters_.insert(parameters_.end(), bytes, bytes + sizeof(T));
    }

    void AddConvolution(const Layer& layer) {
        const Convolution shape(layer);
        const QuantizedProduct product(layer);
        const auto axis = [](const Window& window) {
            return Axis{window.input, window.output, window.taps, window.stride, window.padBefore};
        };
        writers_[layer.outputs[0].id] = commands_.size();
        commands_.emplace_back(Convolve{AddressOf(layer.inputs[0]),
                                        {parameterBank_, parameters_.size()},
                                        AddressOf(layer.outputs[0]),
                                        shape.batch,
                                        axis(shape.y),
                                        axis(shape.x),
                                        shape.inputChannels,
                                        shape.outputChannels,
                                        shape.groups > 1,
                                        product.input.offset,
                                        product.output.offset,
                                        {}});

        const auto* weights = static_cast<const int8_t*>(layer.inputs[1].constant.get());
        for (size_t channel = 0; channel < shape.outputChannels; ++channel) {
            Append(static_cast<int32_t>(shape.hasBias ? product.Bias(layer.inputs[2].constant.get(), channel) : 0));
            Append(product.multipliers[channel]);
            for (size_t tap = 0; tap < shape.y.taps * shape.x.taps; ++tap) {
                for (size_t input = 0; input < shape.GroupInputs(); ++input) {
                    Append(weights[shape.WeightIndex(channel, tap / shape.x.taps, tap % shape.x.taps, input)]);
                }
            }
        }
    }

    /// It becomes a convolution's own limits, if nothing else needs that convolution's result.
    void AddClamp(const Layer& layer, const Limits& limits) {
        const Operand& input = layer.inputs[0];
        const auto writer = writers_.find(input.id);
        if (writer == writers_.end() || reads_[input.id] > 1 || !subgraph_.fusionEnabled) {
            commands_.emplace_back(
                Clamp{AddressOf(input), AddressOf(layer.outputs[0]), input.info.GetNumElements(), limits});
            return;
        }
        auto& convolve = std::get<Convolve>(commands_[writer->second]);
        convolve.limits = limits;
        convolve.output = addresses_.try_emplace(layer.outputs[0].id, convolve.output).first->second;
    }

    const SubgraphView& subgraph_;
    std::map<TensorId, Address> addresses_;
    std::map<TensorId, size_t> reads_;
    std::map<TensorId, size_t> writers_; // the commands of convolutions
    size_t bankCount_ = 0;
    size_t parameterBank_ = 0;
    size_t scratchBytes_ = 0;
    std::vector<int8_t> parameters_;
    std::vector<Command> commands_;
};

} // namespace

std::optional<Limits> LimitsOf(const Layer& layer) {
    const std::optional<Elementwise> operation = AsElementwise(layer);
    if (!operation || !layer.Input().IsTypeSpaceMatch(layer.Output())) {
        return std::nullopt;
    }
    const auto stored = [&](float real) { return static_cast<int32_t>(operation->output.Quantize(real)); };
    if (operation->op == ElementwiseOp::ReLu) {
        return Limits{stored(0)};
    }
    if (operation->op != ElementwiseOp::BoundedReLu) {
        return std::nullopt;
    }
    return Limits{stored(std::min(operation->beta, operation->alpha)), stored(operation->alpha)};
}

Step CompileCommandList(const SubgraphView& subgraph) { return Compiler(subgraph).Run(); }

} // namespace accelerator
