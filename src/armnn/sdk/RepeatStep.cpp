#include <tenon/Cancellation.hpp>
#include <tenon/backend/Movement.hpp>
#include <tenon/backend/Recurrent.hpp>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <map>

namespace tenon {
namespace {

/// Where a tensor of a step is: so many bytes past one of a run's base addresses.
struct StepAddress {
    size_t base;
    size_t offset = 0;
};

// The first bases are the layer's inputs, by slot. Those that vary move on with each step.
constexpr size_t kNextStates = static_cast<size_t>(RecurrentInput::ProjectionBias) + 1; // the hidden and the cell state
constexpr size_t kScratchBase = kNextStates + 2;
constexpr size_t kFirstOwnConstant = kScratchBase + 1;
constexpr size_t kMostBases = kFirstOwnConstant + 16; // each of five activations may bring two
constexpr size_t kMostPorts = 64;                     // of one workload

/// The offset at which a layer's output already lies in its input, if it does.
std::optional<size_t> OffsetOfView(const Layer& layer) {
    if (std::ranges::count(kMovementLayers, layer.type) == 0) {
        return std::nullopt;
    }
    const Movement movement(layer);
    if (movement.isView) {
        return 0;
    }
    const StridedCopy& copy = movement.copies.at(0);
    const bool isContiguous = copy.sizes.size() == 1 && (copy.sourceStrides[0] == 1 || copy.sizes[0] == 1);
    return isContiguous ? std::optional(copy.sourceOffset * armnn::GetDataTypeSize(layer.Input().GetDataType()))
                        : std::nullopt;
}

/// The workloads of one step, in order, and where their tensors are.
class StepProgram {
public:
    StepProgram(const SubgraphView& step, std::vector<Step> parts) {
        for (size_t slot = 0; slot < step.inputs.size(); ++slot) {
            addresses_[step.inputs[slot].id] = {slot};
        }
        const auto isReady = [&](const Step& part) {
            return std::ranges::all_of(
                part.inputs, [&](const Operand& input) { return input.constant || addresses_.contains(input.id); });
        };
        for (auto next = parts.begin(); next != parts.end(); ++next) {
            std::iter_swap(next, std::find_if(next, parts.end(), isReady));
            Add(step, std::move(*next));
        }
    }

    size_t ScratchBytes() const { return tensorBytes_ + workloadBytes_; }

    /// Whether a workload needs the elements of one of the layer's inputs.
    bool Reads(size_t slot) const { return isRead_[slot]; }

    /// Fills in the bases that are the program's own.
    void Prepare(std::array<const std::byte*, kMostBases>& bases, std::byte* scratch) const {
        bases[kScratchBase] = scratch;
        for (size_t index = 0; index < constants_.size(); ++index) {
            bases[kFirstOwnConstant + index] = static_cast<const std::byte*>(constants_[index].get());
        }
    }

    void Run(const std::array<const std::byte*, kMostBases>& bases) const {
        const auto pointer = [&](const StepAddress& address) {
            return const_cast<std::byte*>(bases[address.base]) + address.offset;
        };
        const void* inputs[kMostPorts];
        void* outputs[kMostPorts];
        for (const Part& part : parts_) {
            std::ranges::transform(part.inputs, inputs, pointer);
            std::ranges::transform(part.outputs, outputs, pointer);
            part.run(
                {{inputs, part.inputs.size()}, {outputs, part.outputs.size()}, pointer({kScratchBase, tensorBytes_})});
        }
    }

private:
    struct Part {
        std::function<void(const TensorPack&)> run;
        std::vector<StepAddress> inputs = {};
        std::vector<StepAddress> outputs = {};
    };

    StepAddress AddressOf(const Operand& input) {
        if (!addresses_.contains(input.id)) {
            if (kFirstOwnConstant + constants_.size() == kMostBases) {
                throw armnn::UnimplementedException("a step has too many constants");
            }
            addresses_[input.id] = {kFirstOwnConstant + constants_.size()};
            constants_.push_back(input.constant);
        }
        return addresses_.at(input.id);
    }

    void Add(const SubgraphView& step, Step made) {
        if (!made.workload.run) {
            const StepAddress whole = AddressOf(made.inputs[0]);
            addresses_[made.outputs[0].id] = {whole.base,
                                              whole.offset + OffsetOfView(step.layers[made.layers[0]]).value()};
            return;
        }
        if (std::max(made.inputs.size(), made.outputs.size()) > kMostPorts) {
            throw armnn::UnimplementedException("a workload of a step has too many tensors");
        }
        Part& part = parts_.emplace_back(Part{std::move(made.workload.run)});
        workloadBytes_ = std::max(workloadBytes_, made.workload.scratchBytes);
        for (size_t port = 0; port < made.inputs.size(); ++port) {
            const StepAddress address = part.inputs.emplace_back(AddressOf(made.inputs[port]));
            isRead_[address.base] = isRead_[address.base] || std::ranges::count(made.workload.packedInputs, port) == 0;
        }
        for (const Operand& output : made.outputs) {
            const auto state = std::ranges::find(step.outputs, output.id, &Operand::id);
            StepAddress address{kNextStates + static_cast<size_t>(state - step.outputs.begin())};
            if (state == step.outputs.end()) {
                address = {kScratchBase, tensorBytes_};
                tensorBytes_ += RoundUp(output.info.GetNumBytes(), 64);
            }
            part.outputs.push_back(addresses_[output.id] = address);
        }
    }

    std::vector<Part> parts_;
    std::map<TensorId, StepAddress> addresses_;
    std::vector<std::shared_ptr<const void>> constants_; // that the step has brought
    std::array<bool, kMostBases> isRead_ = {};
    size_t tensorBytes_ = 0;
    size_t workloadBytes_ = 0;
};

/// A hidden state is written straight into the output's sequence. Cell states take turns in two buffers.
class SequenceLoop {
public:
    SequenceLoop(const Layer& layer, const SubgraphView& step, std::vector<Step> parts)
        : program(step, std::move(parts)),
          descriptor_(layer.Parameters<RecurrentDescriptor>()),
          steps_(layer.Input().GetShape()[0]),
          sumBytes_(step.inputs[0].info.GetNumBytes()),
          hiddenBytes_(layer.Output(1).GetNumBytes()),
          cellBytes_(descriptor_.IsLstm() ? layer.Output(2).GetNumBytes() : 0),
          batch_(layer.Input().GetShape()[1]) {}

    size_t ScratchBytes() const { return RoundUp(cellBytes_, 64) + program.ScratchBytes(); }

    size_t SlotOf(RecurrentInput input) const {
        return std::popcount(descriptor_.inputs & ((1U << static_cast<unsigned int>(input)) - 1));
    }

    void Run(const TensorPack& pack) const {
        using enum RecurrentInput;
        std::array<const std::byte*, kMostBases> bases = {};
        for (size_t slot = 0; slot < pack.inputs.size(); ++slot) {
            bases[slot] = pack.Input<std::byte>(slot);
        }
        auto* const spareCell = static_cast<std::byte*>(pack.scratch);
        program.Prepare(bases, spareCell + RoundUp(cellBytes_, 64));

        const size_t hidden = SlotOf(Hidden);
        const size_t cell = SlotOf(Cell);
        const size_t mask = SlotOf(Mask);
        for (size_t count = 0; count < steps_; ++count) {
            CheckCancelled();
            const size_t time = descriptor_.isReversed ? steps_ - 1 - count : count;
            bases[0] = pack.Input<std::byte>(0) + time * sumBytes_;
            if (descriptor_.Has(Mask)) {
                bases[mask] = pack.Input<std::byte>(mask) + time * batch_;
            }
            bases[kNextStates] = pack.Output<std::byte>(0) + time * hiddenBytes_;
            if (descriptor_.IsLstm()) {
                bases[kNextStates + 1] = (steps_ - count) % 2 == 1 ? pack.Output<std::byte>(2) : spareCell;
            }
            program.Run(bases);
            bases[hidden] = bases[kNextStates];
            if (descriptor_.IsLstm()) {
                bases[cell] = bases[kNextStates + 1];
            }
        }
        std::memcpy(pack.outputs[1], bases[hidden], hiddenBytes_);
        if (descriptor_.IsLstm() && steps_ == 0) {
            std::memcpy(pack.outputs[2], bases[cell], cellBytes_);
        }
    }

    const StepProgram program;

private:
    RecurrentDescriptor descriptor_;
    size_t steps_;
    size_t sumBytes_; // of one step
    size_t hiddenBytes_;
    size_t cellBytes_;
    size_t batch_;
};

} // namespace

Workload RepeatStep(const std::string& prefix, const Layer& recurrent, const SubgraphView& step,
                    std::vector<Step> fused, const std::function<Workload(const Layer&)>& create) {
    std::vector<Step> parts = std::move(fused);
    for (size_t index = 0; index < step.layers.size(); ++index) {
        const Layer& layer = step.layers[index];
        if (std::ranges::none_of(parts, [&](const Step& part) { return std::ranges::count(part.layers, index) > 0; })) {
            parts.push_back({OffsetOfView(layer) ? Workload() : create(layer), layer.inputs, layer.outputs, {index}});
        }
    }

    const auto loop = std::make_shared<const SequenceLoop>(recurrent, step, std::move(parts));
    Workload workload{.name = WorkloadName(prefix, recurrent),
                      .run = [loop](const TensorPack& pack) { loop->Run(pack); },
                      .scratchBytes = loop->ScratchBytes()};
    for (size_t slot = 0; slot < step.inputs.size(); ++slot) {
        if (step.inputs[slot].constant && !loop->program.Reads(slot)) {
            workload.packedInputs.push_back(slot);
        }
    }
    return workload;
}

} // namespace tenon
