#pragma once

#include <cstdint>

namespace tenon {

/// The first word of Threefry-2x32 with 20 rounds, for the counter {counter, 0}. The generator is from Salmon, Moraes,
/// Dror and Shaw, "Parallel random numbers: as easy as 1, 2, 3".
///
/// `Words` is uint32_t or a vector of them. `m` has their Constant, Add, Xor and RotateLeft.
template <typename Math, typename Words>
[[gnu::always_inline]] inline Words Threefry(const Math& m, uint64_t key, Words counter) {
    constexpr int kRotations[] = {13, 15, 26, 6, 17, 29, 16, 24};
    constexpr uint32_t kParity = 0x1BD11BDA;
    const auto low = static_cast<uint32_t>(key);
    const auto high = static_cast<uint32_t>(key >> 32);
    const uint32_t keys[] = {low, high, low ^ high ^ kParity};

    Words first = m.Add(counter, m.Constant(low));
    Words second = m.Constant(high);
    for (uint32_t group = 0; group < 5; ++group) {
        for (uint32_t round = 0; round < 4; ++round) {
            first = m.Add(first, second);
            second = m.Xor(m.RotateLeft(second, kRotations[group % 2 * 4 + round]), first);
        }
        first = m.Add(first, m.Constant(keys[(group + 1) % 3]));
        second = m.Add(second, m.Constant(keys[(group + 2) % 3] + group + 1));
    }
    return first;
}

} // namespace tenon
