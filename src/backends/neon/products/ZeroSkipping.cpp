#include "neon/products/ZeroSkipping.hpp"

#include "neon/Machine.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace tenon::neon {
namespace {

/// The sums in flight that keep two multipliers busy.
constexpr size_t kIdealSparseVectors = 8;

/// How many calls of the sparse kernel share so many vectors of channels.
size_t SparseTasksFor(size_t vectors) {
    return std::max(vectors / kIdealSparseVectors, DivideUp(vectors, SparseTask::kMostVectors));
}

/// Makes a segment of each step that has its bit set. `room` is for two lists of them.
void KeepLiveSteps(GemmTask& gemm, std::span<const uint64_t> live, size_t count, size_t* room) {
    size_t* steps = room;
    size_t* offsets = room + count;
    gemm.firstSteps = steps;
    gemm.segmentOffsets = offsets;
    gemm.segmentCount = count;
    gemm.steps = 1;
    for (size_t word = 0; word < live.size(); ++word) {
        for (uint64_t bits = live[word]; bits != 0; bits &= bits - 1) {
            const size_t step = 64 * word + static_cast<size_t>(std::countr_zero(bits));
            *steps++ = step;
            *offsets++ = step * sizeof(float);
        }
    }
}

} // namespace

ZeroSkipping::ZeroSkipping(const Kernels& kernels, const PanelsWithHeaders& panels)
    : kernels_(*kernels.convolutions), panels_(panels), lanes_(kernels.floats.lanes) {}

size_t ZeroSkipping::ScratchBytes() const {
    const size_t forLists = LiveWords() * sizeof(uint64_t) + 2 * panels_->steps * sizeof(size_t);
    const size_t forWeights = kernels_.multiplySparse == nullptr ? 0 : machine::L1Bytes() * 2 / 3;
    return RoundUp(std::max(forLists, forWeights), kWidestVector);
}

bool ZeroSkipping::TryToMultiply(GemmTask& gemm, std::span<const Panels::Panel> panels, std::byte* scratch) const {
    const std::span live(reinterpret_cast<uint64_t*>(scratch), LiveWords());
    kernels_.markLiveSteps(gemm, live.data());
    live[0] |= 1; // a kernel needs a step
    size_t count = 0;
    for (const uint64_t word : live) {
        count += static_cast<size_t>(std::popcount(word));
    }

    // Costs are shares of the whole product's time.
    constexpr double kCostOfSegment = 4.0 / 3; // of one step
    constexpr double kLeastGain = 0.93;
    const double costOfLive = kCostOfSegment * static_cast<double>(count) / static_cast<double>(gemm.steps);
    const size_t vectors =
        DivideUp(panels.back().firstChannel + panels.back().channels - panels[0].firstChannel, lanes_);
    if (CostOfSparse(gemm, vectors) < kLeastGain * std::min(costOfLive / kCostOfSegment, 1.0)) {
        MultiplySparse(gemm, panels, vectors, scratch);
        return true;
    }
    if (costOfLive <= 1) {
        KeepLiveSteps(gemm, live, count, reinterpret_cast<size_t*>(live.data() + live.size()));
    }
    return false;
}

/// Their weights take two thirds of the L1 cache at most.
size_t ZeroSkipping::StepsAtOnce(size_t vectors) const {
    const size_t fitting = machine::L1Bytes() * 2 / 3 / (vectors * lanes_ * sizeof(float));
    return DivideUp(panels_->steps, DivideUp(panels_->steps, std::min(fitting, SparseTask::kMostSteps)));
}

/// From the inputs of a few pixels. It is infinite if the kernel can't be used.
double ZeroSkipping::CostOfSparse(const GemmTask& gemm, size_t vectors) const {
    constexpr size_t kFewestPixels = 16;
    constexpr size_t kSamples = 4;
    if (kernels_.multiplySparse == nullptr || vectors < SparseTask::kFewestVectors || gemm.pixelCount < kFewestPixels) {
        return INFINITY;
    }
    size_t nonzeros = 0;
    for (size_t sample = 0; sample < kSamples; ++sample) {
        const size_t pixel = gemm.pixelCount * (2 * sample + 1) / (2 * kSamples);
        nonzeros += kernels_.countNonzeros(gemm.inputs + gemm.pixels[pixel], gemm.steps);
    }

    // In the time of a multiply-add, as measured at densities from 0.1 to 0.9. An input takes a load of its own.
    constexpr double kToStartPixel = 80; // in each run of steps
    constexpr double kToCopyWeights = 5; // each vector
    const size_t each = vectors / SparseTasksFor(vectors);
    const auto real = [](size_t count) { return static_cast<double>(count); };
    const double density = real(nonzeros) / real(kSamples * gemm.steps);
    return (density * real(std::max(each + 1, kIdealSparseVectors)) + kToStartPixel / real(StepsAtOnce(each))) /
               real(each) +
           kToCopyWeights / real(gemm.pixelCount);
}

void ZeroSkipping::MultiplySparse(const GemmTask& gemm, std::span<const Panels::Panel> panels, size_t vectors,
                                  std::byte* scratch) const {
    const size_t firstChannel = panels[0].firstChannel;
    const size_t endChannel = panels.back().firstChannel + panels.back().channels;
    const size_t tasks = SparseTasksFor(vectors);
    const Panels::Panel* panel = panels.data();
    for (size_t task = 0; task < tasks; ++task) {
        const size_t begin = firstChannel + vectors * task / tasks * lanes_;
        const size_t end = std::min(firstChannel + vectors * (task + 1) / tasks * lanes_, endChannel);
        std::array<SparseTask::Column, SparseTask::kMostVectors> columns{};
        for (size_t channel = begin; channel < end; channel += lanes_) {
            panel += channel == panel->firstChannel + panel->channels ? 1 : 0;
            columns[(channel - begin) / lanes_] = {.first = panels_->bytes.Data() + panel->offset +
                                                            (channel - panel->firstChannel) * sizeof(float),
                                                   .stride = RoundUp(panel->channels, lanes_) * sizeof(float)};
        }
        kernels_.multiplySparse({.inputs = gemm.inputs,
                                 .pixels = gemm.pixels,
                                 .pixelCount = gemm.pixelCount,
                                 .steps = gemm.steps,
                                 .stepsAtOnce = StepsAtOnce(DivideUp(end - begin, lanes_)),
                                 .biases = panels_.HeaderOf(panels[0]) + (begin - firstChannel) * sizeof(float),
                                 .weights = columns.data(),
                                 .scratch = scratch,
                                 .channels = end - begin,
                                 .output = gemm.output + begin * sizeof(float),
                                 .outputStride = gemm.outputStride,
                                 .stage = gemm.stage});
    }
}

} // namespace tenon::neon
