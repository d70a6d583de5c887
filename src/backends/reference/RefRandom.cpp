#include "reference/RefWorkloads.hpp"

#include <tenon/backend/Random.hpp>
#include <tenon/backend/Threefry.hpp>

#include <bit>

namespace tenon::reference {
namespace {

struct WordMath {
    static uint32_t Constant(uint32_t value) { return value; }
    static uint32_t Add(uint32_t a, uint32_t b) { return a + b; }
    static uint32_t Xor(uint32_t a, uint32_t b) { return a ^ b; }
    static uint32_t RotateLeft(uint32_t x, int bits) { return std::rotl(x, bits); }
};

} // namespace

Workload MakeRandom(const Layer& layer) {
    const auto run = [count = layer.Output().GetNumElements(),
                      isFresh = layer.Parameters<RandomDescriptor>().isFresh](const TensorPack& pack) {
        const uint64_t key = RandomKey(*pack.Input<int64_t>(0), isFresh);
        for (uint32_t index = 0; index < count; ++index) {
            pack.Output<float>(0)[index] = static_cast<float>((Threefry(WordMath(), key, index) >> 8) | 1) * 0x1p-24F;
        }
    };
    return {WorkloadName("Ref", layer), run};
}

} // namespace tenon::reference
