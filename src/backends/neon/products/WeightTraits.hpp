#pragma once

#include "neon/Kernels.hpp"

#include <tenon/backend/WeightStore.hpp>

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

namespace tenon::neon {

/// What is known of a product's constant Float32 weights. Of any others, nothing is.
struct WeightTraits {
    WeightTraits() = default;
    WeightTraits(const Kernels& kernels, const WeightStore& store, const Layer& layer);

    /// So an input of 0 adds nothing to a sum.
    bool areFinite = false;

    /// Integer convolutions are lowered to such, and need sums that don't round, as Winograd's transforms do.
    bool areWhole = false;

    /// Beside weights of a usual size there are weights or biases that training has let decay to almost nothing. Sums
    /// of those are subnormal, and Intel's processors take a hundred times as long for such numbers.
    bool hasDeadWeights = false;

private:
    std::shared_ptr<const void> stored_; // so that a later schedule needn't read the weights
};

/// While it lives, and if it is wanted, its thread takes subnormal operands and results as 0. Arm's cores have no need.
class SubnormalsAsZero {
public:
    SubnormalsAsZero(const SubnormalsAsZero&) = delete;
    SubnormalsAsZero& operator=(const SubnormalsAsZero&) = delete;

#if defined(__x86_64__)
    explicit SubnormalsAsZero(bool isWanted) : isWanted_(isWanted) {
        constexpr unsigned int kFlushResultsAndOperands = 0x8040; // FTZ and DAZ
        if (isWanted_) {
            saved_ = _mm_getcsr();
            _mm_setcsr(saved_ | kFlushResultsAndOperands);
        }
    }

    ~SubnormalsAsZero() {
        if (isWanted_) {
            _mm_setcsr(saved_);
        }
    }

private:
    bool isWanted_;
    unsigned int saved_ = 0;
#else
    explicit SubnormalsAsZero(bool /*isWanted*/) {}
    ~SubnormalsAsZero() = default;
#endif
};

} // namespace tenon::neon
