#include "neon/Engine.hpp"

#include "neon/ConvolutionKernels.hpp"
#include "neon/MatrixKernels.hpp"
#include "neon/NarrowKernels.hpp"

#include <armnn/Exceptions.hpp>
#include <tenon/Report.hpp>

#include <fmt/format.h>

#if defined(__x86_64__)
#include <cpuid.h>
#endif
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <iterator>
#include <vector>

namespace tenon::neon {
namespace {

/// Each tier needs all that those before it need, and replaces some or all of their kernels.
struct Tier {
    const char* name;
    bool isPresent;
    void (*install)(Kernels&);
    bool isBranch = false; ///< later tiers neither need it nor start from it
    Kernels kernels = {};
};

template <InstructionSet Set>
void InstallAll(Kernels& kernels) {
    InstallFloatProducts<Set>(kernels);
    InstallQuantizedProducts<Set>(kernels);
    InstallReductions<Set>(kernels);
    InstallSoftmax<Set>(kernels);
    InstallSelection<Set>(kernels);
    InstallFourier<Set>(kernels);
    InstallTransformer<Set>(kernels);
    InstallRealMaps<Set>(kernels);
    InstallIntegerMaps<Set>(kernels);
    InstallConversions<Set>(kernels);
    InstallLookups<Set>(kernels);
    InstallSampling<Set>(kernels);
    InstallCopies<Set>(kernels);
    InstallResampling<Set>(kernels);
    InstallRowPooling<Set>(kernels);
    InstallRunningSums<Set>(kernels);
    InstallRowProduct<Set>(kernels);
    InstallWinograd<Set>(kernels);
    InstallConvolutions<Set>(kernels);
    InstallWideningProducts<Set>(kernels);
    InstallByteProducts<Set>(kernels);
    if constexpr (Set != InstructionSet::Neon) {
        InstallFixedPoint<Set>(kernels);
    }
}

template <InstructionSet Set>
void InstallByteDot(Kernels& kernels) {
    InstallQuantizedProducts<Set>(kernels);
    InstallDotDepthwise<Set>(kernels);
    InstallDynamicMatrices<Set>(kernels);
    InstallByteProducts<Set>(kernels);
    InstallFixedPoint<Set>(kernels);
}

#if defined(__x86_64__) && TENON_WITH_AVX512
/// Linux lets a process use the tiles once it has asked, since they make each signal's frame 8 KiB larger.
bool ObtainAmx() {
    constexpr unsigned int kTilesInt8AndBf16 = 3U << 24 | 1U << 22;
    constexpr int kRequestPermission = 0x1023; // ARCH_REQ_XCOMP_PERM, from Linux 5.16 on
    constexpr int kTileData = 18;
    unsigned int leaf[4] = {};
    __get_cpuid_count(7, 0, &leaf[0], &leaf[1], &leaf[2], &leaf[3]);
    return (leaf[3] & kTilesInt8AndBf16) == kTilesInt8AndBf16 &&
           syscall(SYS_arch_prctl, kRequestPermission, kTileData) == 0;
}

std::vector<Tier> ListAvx512Tiers(bool hasBf16) {
    const bool hasAvx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
                           __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
    // On Intel's cores, products of bfloat16 vectors are no faster than those of floats.
    const bool hasFastBf16 = hasBf16 && __builtin_cpu_is("amd");
    return {{"avx512", hasAvx512, InstallAll<InstructionSet::Avx512>},
            {"avx512-vnni", static_cast<bool>(__builtin_cpu_supports("avx512vnni")),
             InstallByteDot<InstructionSet::Avx512Vnni>},
            {"avx512-vbmi", static_cast<bool>(__builtin_cpu_supports("avx512vbmi")),
             InstallLookups<InstructionSet::Avx512Vbmi>},
            {"avx512-bf16", hasFastBf16, InstallBrainMatrices<InstructionSet::Avx512Vnni>, true},
            {"amx", ObtainAmx(), InstallAmx}};
}
#endif

std::vector<Tier> ListTiers() {
#if defined(__x86_64__)
    // The builtin also checks that the system saves the wider registers. Every processor with AVX2 has F16C.
    __builtin_cpu_init();
    const bool hasAvx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                         __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2");
    unsigned int leaf[4] = {}; // the builtin of Clang 14 doesn't know AVX-VNNI
    __get_cpuid_count(7, 1, &leaf[0], &leaf[1], &leaf[2], &leaf[3]);
    std::vector<Tier> tiers = {
        {"sse4", static_cast<bool>(__builtin_cpu_supports("sse4.2")), InstallAll<InstructionSet::Sse4>},
        {"avx2", hasAvx2, InstallAll<InstructionSet::Avx2>},
        {"avx-vnni", (leaf[0] & bit_AVXVNNI) != 0, InstallByteDot<InstructionSet::AvxVnni>, true}};
#if TENON_WITH_AVX512
    std::ranges::copy(ListAvx512Tiers((leaf[0] & bit_AVX512BF16) != 0), std::back_inserter(tiers));
#endif
    return tiers;
#elif defined(__aarch64__)
    return {
        {"neon", true, InstallAll<InstructionSet::Neon>},
        {"neon-dot", (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0, InstallByteDot<InstructionSet::NeonDot>},
        {"neon-fp16", (getauxval(AT_HWCAP) & HWCAP_ASIMDHP) != 0, InstallHalfMatrices},
        {"neon-i8mm", (getauxval(AT_HWCAP2) & HWCAP2_I8MM) != 0, InstallQuantizedProducts<InstructionSet::NeonI8mm>},
        {"neon-bf16", (getauxval(AT_HWCAP2) & HWCAP2_BF16) != 0, InstallBrainMatrices<InstructionSet::NeonI8mm>}};
#elif defined(__arm__)
    return {{"neon", (getauxval(AT_HWCAP) & HWCAP_ARM_NEON) != 0, InstallAll<InstructionSet::Neon>}};
#else
    return {};
#endif
}

const std::vector<Tier>& Tiers() {
    static const std::vector<Tier> tiers = [] {
        std::vector<Tier> all = ListTiers();
        const Tier* base = nullptr;
        for (Tier& tier : all) {
            if (base != nullptr) {
                tier.isPresent = tier.isPresent && base->isPresent;
                tier.kernels = base->kernels;
            }
            if (tier.isPresent) {
                tier.install(tier.kernels);
            }
            base = tier.isBranch ? base : &tier;
        }
        return all;
    }();
    return tiers;
}

} // namespace

Engine Engine::Choose(int64_t threads, std::string cap) {
    if (threads < 0 || threads > int64_t{Scheduler::kMostThreads}) {
        throw armnn::InvalidArgumentException(
            fmt::format("the number of threads is {}, but must be from 1 to {}, or 0 for one a core", threads,
                        Scheduler::kMostThreads));
    }
    const std::vector<Tier>& tiers = Tiers();
    if (tiers.empty() || !tiers[0].isPresent) {
        throw armnn::BackendUnavailableException("it needs an Arm processor with NEON, or x86-64 with SSE4.2");
    }
    const char* variable = std::getenv("TENON_MAX_ISA");
    const char* source = cap.empty() ? "TENON_MAX_ISA" : "MaxInstructionSet";
    if (cap.empty()) {
        cap = variable == nullptr || *variable == '\0' ? tiers.back().name : variable;
    }
    std::ranges::transform(cap, cap.begin(), [](unsigned char letter) { return std::tolower(letter); });

    auto tier = std::ranges::find(tiers, cap, &Tier::name);
    if (tier == tiers.end()) {
        std::vector<const char*> names(tiers.size());
        std::ranges::transform(tiers, names.begin(), &Tier::name);
        throw armnn::InvalidArgumentException(
            fmt::format("{} is '{}', but must be one of {}", source, Printable(cap), fmt::join(names, ", ")));
    }
    while (!tier->isPresent) {
        --tier;
    }
    return {tier->name, &tier->kernels, Scheduler::Shared(static_cast<size_t>(threads))};
}

} // namespace tenon::neon
