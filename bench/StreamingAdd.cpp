// A large Float32 add on one thread: cpu::Add beside a bare loop with streaming stores, in turn on the same buffers.

#include <tenon/Array.hpp>
#include <tenon/CpuOperators.hpp>

#include <fmt/core.h>
#include <hwy/cache_control.h>
#include <hwy/highway.h>

#include <algorithm>
#include <chrono>

namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr unsigned int kCount = 32U << 20; // 128 MiB a tensor
constexpr size_t kRounds = 31;

void BareAdd(const float* left, const float* right, float* sum) {
    const hn::ScalableTag<float> d;
    for (size_t index = 0; index < kCount; index += hn::Lanes(d)) {
        hn::Stream(hn::Add(hn::Load(d, left + index), hn::Load(d, right + index)), d, sum + index);
    }
    hwy::FlushStream();
}

template <typename Work>
double GigabytesPerSecond(Work work) {
    const auto start = std::chrono::steady_clock::now();
    work();
    return 3.0 * kCount * sizeof(float) /
           std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - start).count();
}

double Median(std::vector<double> values) {
    std::ranges::sort(values);
    return values[values.size() / 2];
}

} // namespace

int main() {
    const tenon::AlignedVector<float> left(kCount, 1);
    const tenon::AlignedVector<float> right(kCount, 2);
    tenon::AlignedVector<float> sum(kCount);
    tenon::TensorInfo info({kCount}, tenon::DataType::Float32);
    tenon::cpu::Add add(1);
    add.Configure(info, info, info);

    std::vector<double> bare;
    std::vector<double> ours;
    for (size_t round = 0; round < kRounds; ++round) {
        bare.push_back(GigabytesPerSecond([&] { BareAdd(left.data(), right.data(), sum.data()); }));
        ours.push_back(GigabytesPerSecond([&] { add.Run(left.data(), right.data(), sum.data()); }));
    }
    fmt::print("Float32 add of 128 MiB tensors: {:.1f} GB/s, which is {:.0f}% of a bare streaming loop's {:.1f}\n",
               Median(ours), 100 * Median(ours) / Median(bare), Median(bare));
}
