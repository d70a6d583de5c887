#include "neon/kernels/Simd.hpp"

// Bilinear samples of an image. The terms are rounded and added as in the layer's lowering.
namespace tenon::neon::TENON_ISA {
namespace {

/// For a vector of points, the pixel before each along one axis and the one after.
struct Neighbours {
    HWY_INLINE Neighbours(Vec<float> given, size_t size) {
        constexpr auto kD = kTag<float>;
        const Vec<float> one = hn::Set(kD, 1);
        const Vec<float> before = hn::Floor(given);
        const Vec<float> both[] = {before, hn::Add(before, one)};
        weights[1] = hn::Sub(given, before);
        weights[0] = hn::Sub(one, weights[1]);
        Unroll<2>([&](auto side) {
            areInside[side] =
                hn::And(hn::Ge(both[side], hn::Zero(kD)), hn::Lt(both[side], hn::Set(kD, static_cast<float>(size))));
            places[side] = hn::ConvertTo(kTag<int32_t>, hn::IfThenElseZero(areInside[side], both[side]));
        });
    }

    Vec<int32_t> places[2]; ///< 0 where it is outside
    Vec<float> weights[2];
    Mask<float> areInside[2];
};

/// The four pixels around each of a vector of points.
struct Corners {
    HWY_INLINE Corners(const SampleTask& task, size_t first, size_t count) {
        const Neighbours y(LoadFirst(kTag<float>, task.rows + first * sizeof(float), count), task.height);
        const Neighbours x(LoadFirst(kTag<float>, task.columns + first * sizeof(float), count), task.width);
        const auto width = hn::Set(kTag<int32_t>, static_cast<int32_t>(task.width));
        const auto channels = hn::Set(kTag<int32_t>, static_cast<int32_t>(task.channels));
        Unroll<4>([&](auto corner) {
            starts[corner] = hn::Mul(hn::Add(hn::Mul(y.places[corner / 2], width), x.places[corner % 2]), channels);
            weights[corner] = hn::Mul(y.weights[corner / 2], x.weights[corner % 2]);
            areInside[corner] = hn::And(y.areInside[corner / 2], x.areInside[corner % 2]);
        });
    }

    Vec<int32_t> starts[4]; ///< in floats from the image's start
    Vec<float> weights[4];
    Mask<float> areInside[4];
};

/// For few channels: a lane is a point.
HWY_INLINE void SampleAcrossPoints(const SampleTask& task, const Corners& corners, size_t count, std::byte* output) {
    constexpr auto kD = kTag<float>;
    for (size_t channel = 0; channel < task.channels; ++channel) {
        const float* plane = reinterpret_cast<const float*>(task.image) + channel;
        Vec<float> sum = hn::Zero(kD);
        Unroll<4>([&](auto corner) {
            const Vec<float> pixels = hn::GatherIndex(kD, plane, corners.starts[corner]);
            sum = hn::Add(sum, hn::IfThenElseZero(corners.areInside[corner], hn::Mul(pixels, corners.weights[corner])));
        });
        float sums[kLanes<float>];
        hn::StoreU(sum, kD, sums);
        for (size_t point = 0; point < count; ++point) {
            std::memcpy(output + (point * task.channels + channel) * sizeof(float), &sums[point], sizeof(float));
        }
    }
}

/// For many: a lane is a channel.
HWY_INLINE void SampleAcrossChannels(const SampleTask& task, const Corners& corners, size_t count, std::byte* output) {
    constexpr auto kD = kTag<float>;
    constexpr auto kIntegers = kTag<int32_t>;
    int32_t starts[4][kLanes<float>]; // -1 outside
    float weights[4][kLanes<float>];
    Unroll<4>([&](auto corner) {
        const auto isInside = hn::RebindMask(kIntegers, corners.areInside[corner]);
        hn::StoreU(hn::IfThenElse(isInside, corners.starts[corner], hn::Set(kIntegers, -1)), kIntegers, starts[corner]);
        hn::StoreU(corners.weights[corner], kD, weights[corner]);
    });
    for (size_t point = 0; point < count; ++point) {
        ForEachVector<float>(0, task.channels, [&](size_t channel, size_t lanes) {
            Vec<float> sum = hn::Zero(kD);
            Unroll<4>([&](auto corner) {
                if (const int32_t start = starts[corner][point]; start >= 0) {
                    const std::byte* pixel = task.image + (static_cast<size_t>(start) + channel) * sizeof(float);
                    sum = hn::Add(sum, hn::Mul(LoadFirst(kD, pixel, lanes), hn::Set(kD, weights[corner][point])));
                }
            });
            StoreFirst(sum, output + (point * task.channels + channel) * sizeof(float), lanes);
        });
    }
}

void SampleImage(const SampleTask& task) {
    constexpr size_t kFewChannels = 3;
    for (size_t first = 0; first < task.points; first += kLanes<float>) {
        const size_t count = AtMost(task.points - first, kLanes<float>);
        const Corners corners(task, first, count);
        std::byte* output = task.output + first * task.channels * sizeof(float);
        if (task.channels <= kFewChannels) {
            SampleAcrossPoints(task, corners, count, output);
        } else {
            SampleAcrossChannels(task, corners, count, output);
        }
    }
}

} // namespace
} // namespace tenon::neon::TENON_ISA

namespace tenon::neon {

template <InstructionSet>
void InstallSampling(Kernels& kernels) {
    kernels.sample = TENON_ISA::SampleImage;
}

template void InstallSampling<TENON_ISA::kInstructionSet>(Kernels&);

} // namespace tenon::neon
