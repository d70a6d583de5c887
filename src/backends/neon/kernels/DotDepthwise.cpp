#include "neon/kernels/Dot.hpp"

// Depthwise convolution of bytes on the dot product, which takes four vertical taps at once.
namespace tenon::neon::TENON_ISA {
namespace {

[[gnu::flatten]] void Interleave(const std::byte* const* given, size_t count, bool flips, std::byte* quads) {
    const std::byte* const rows[] = {given[0], given[1], given[2], given[3]};
    const auto flip = hn::Set(kTag<int8_t>, flips ? INT8_MIN : 0);
    const auto interleave = [&](size_t done, size_t lanes, auto store) {
        Vec<int8_t> bytes[4];
        Unroll<4>([&](auto row) {
            bytes[row] = IntoBlocks(hn::Xor(LoadFirst(kTag<int8_t>, rows[row] + done, lanes), flip));
        });
        const auto pairs = [&](size_t half, size_t row) {
            return hn::BitCast(kTag<int16_t>, half == 0
                                                  ? hn::InterleaveLower(kTag<int8_t>, bytes[row], bytes[row + 1])
                                                  : hn::InterleaveUpper(kTag<int8_t>, bytes[row], bytes[row + 1]));
        };
        Unroll<2>([&](auto half) {
            store(hn::InterleaveLower(kTag<int16_t>, pairs(half, 0), pairs(half, 2)), 2 * half);
            store(hn::InterleaveUpper(kTag<int16_t>, pairs(half, 0), pairs(half, 2)), 2 * half + 1);
        });
    };
    size_t done = 0;
    for (; done + kVectorBytes <= count; done += kVectorBytes) {
        interleave(done, kVectorBytes,
                   [&](auto vector, size_t part) { Store(vector, quads + 4 * done + part * kVectorBytes); });
    }
    if (done < count) {
        interleave(done, count - done, [&](auto vector, size_t part) {
            const size_t first = done + part * kLanes<int32_t>;
            if (first < count) {
                StoreFirst(hn::BitCast(kTag<int32_t>, vector), quads + 4 * first,
                           AtMost(count - first, kLanes<int32_t>));
            }
        });
    }
}

/// With Terms of 0 there may be any number, and their weights are loaded each time.
template <size_t Terms>
[[gnu::flatten]] void ConvolveQuads(const DotDepthwiseTask& given) {
    const DotDepthwiseTask task = given; // a copy, which the stores can't alias
    const BytePacker packer(task.stage);
    const std::byte* header = task.weights;
    for (const DotDepthwiseTask::Pattern pattern : task.patterns) {
        const auto loadWeights = [&](size_t index) { return Load(kTag<int32_t>, header + index * kVectorBytes); };
        Vec<int32_t> held[8 + 4 * Terms];
        size_t offsets[Terms + 1];
        Unroll<8 + 4 * Terms>([&](auto index) { held[index] = loadWeights(index); });
        Unroll<Terms>([&](auto term) { offsets[term] = task.terms[term]; });

        const std::byte* quads = task.quads;
        std::byte* output = task.output + pattern.output;
        for (size_t left = pattern.repeats; left > 0; --left, quads += task.quadStep, output += task.outputStep) {
            Vec<int32_t> sums[4] = {held[0], held[1], held[2], held[3]};
            const auto add = [&](size_t offset, auto weightsOf) {
                Unroll<4>([&](auto part) {
                    sums[part] = IntegerDot::Add(sums[part], Load(kTag<int32_t>, quads + offset + pattern.quads[part]),
                                                 weightsOf(part));
                });
            };
            Unroll<Terms>(
                [&](auto term) { add(offsets[term], [&](size_t part) { return held[8 + 4 * term + part]; }); });
            for (size_t term = 0; Terms == 0 && term < task.terms.size(); ++term) {
                add(task.terms[term], [&](size_t part) { return loadWeights(8 + 4 * term + part); });
            }
            Unroll<4>(
                [&](auto part) { sums[part] = packer.Steps(sums[part], hn::BitCast(kTag<float>, held[4 + part])); });
            StoreFirst(packer.Pack(sums), output, left == 1 ? pattern.lastCount : pattern.count);
        }
        header += (8 + 4 * task.terms.size()) * kVectorBytes;
    }
}

} // namespace
} // namespace tenon::neon::TENON_ISA

namespace tenon::neon {

template <InstructionSet>
void InstallDotDepthwise(Kernels& kernels) {
    using namespace TENON_ISA;
    kernels.dotDepthwise = {IntegerDot::kTakesSigned, Interleave, [](const DotDepthwiseTask& task) {
                                (task.terms.size() == 3 ? ConvolveQuads<3> : ConvolveQuads<0>)(task);
                            }};
}

template void InstallDotDepthwise<TENON_ISA::kInstructionSet>(Kernels&);

} // namespace tenon::neon
