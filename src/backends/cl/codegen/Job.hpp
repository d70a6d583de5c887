#pragma once

#include <tenon/Array.hpp>
#include <tenon/backend/Transformer.hpp>
#include <tenon/backend/Workload.hpp>

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

// What generating code makes, before anything is built.
namespace tenon::opencl {

/// One way to share out a kernel's work, as macros for it: a tile's size, for example. GROUP_SIZE is the number of
/// work-items in a group.
using WorkSize = std::map<std::string, size_t>;

inline size_t GroupSizeOf(const WorkSize& size) { return size.at("GROUP_SIZE"); }

/// Such a kernel may have more local memory and more work-items than NVIDIA's driver reports room for.
inline bool UsesWarpgroups(const WorkSize& size) { return size.contains("WARPGROUPS"); }

/// Work sizes that are right for a kernel, each with the cycles that a cost model expects it to take.
using Estimates = std::vector<std::pair<WorkSize, double>>;

/// How a kernel runs within another's launch, where it has that one's GROUP_SIZE and no local memory.
struct AsGuest {
    WorkSize macros;
    size_t items; ///< its work-items at this plan's sizes
};

/// How a kernel takes guests into its launch.
struct AsHost {
    /// Its work sizes of whole warps, from the likeliest to be fastest with a guest of so many work-items.
    std::function<std::vector<WorkSize>(size_t)> list;

    /// As in WorkSizes, with such a guest.
    std::function<Estimates(size_t)> estimate = nullptr;

    // At this plan's sizes.
    size_t results;
    size_t depth; ///< the multiplications for each
};

/// The ways to share out a kernel's work. Each is right for all values of the free sizes.
struct WorkSizes {
    /// From the likeliest to be fastest. It is called only for a kernel that has to be built.
    std::function<std::vector<WorkSize>()> list;

    /// How many work-groups one of them takes at this plan's sizes.
    std::function<size_t(const WorkSize&)> countGroups;

    /// If a cost model orders them: Estimate::Terms for one.
    std::function<std::string(const WorkSize&)> explain = nullptr;

    /// If there is a cost model: for all of `list`, and for some that only serve a kernel which layers share.
    std::function<Estimates()> estimate = nullptr;

    // If it can be part of a chain.
    std::optional<AsGuest> asGuest = std::nullopt;
    std::optional<AsHost> asHost = std::nullopt;
};

/// How to make a constant that a kernel reads in a layout of its own. The first two are its key in the weight store.
struct Packing {
    std::vector<Operand> sources;
    std::string layout;
    std::function<Array()> pack;
};

/// Each is two parameters: a buffer and an offset in it or, for the status, the code of the first failure.
struct Argument {
    enum class Kind { Input, Output, Scratch, Packed, Status, Counters };

    Kind kind;
    size_t index = 0; ///< among the job's inputs, outputs or failures, or the kernel's packings; bytes into scratch
    std::string name = {};

    /// Another argument, whose buffer this one has if it is null.
    std::optional<size_t> fallback = std::nullopt;

    /// In a job that runs in slices: how much further on the tensor is for each.
    size_t sliceBytes = 0;
};

/// Free sizes are passed this many to a parameter, after the buffers.
constexpr size_t kNumbersInParameter = 4;

struct KernelText {
    // The source is these three, which are the same in every plan. It needs the prelude, NAME and a work size.
    std::string definitions; ///< with the marks of SharedText.hpp
    std::string_view body;   ///< from kernels/
    std::string undefinitions;

    std::vector<Argument> arguments;
    std::vector<std::function<Packing(const WorkSize&)>> packings;
    std::vector<uint32_t> numbers; ///< all that derives from free sizes
    WorkSizes workSizes;
    std::string shape; ///< its key in the tuning file

    size_t CountParameters() const { return 2 * arguments.size() + numbers.size() / kNumbersInParameter; }
};

/// For some of a kernel's results, the Transpose or Permute layers that each goes through on its way to memory. The
/// output of the last one is stored in its place.
using TransposedStores = std::map<TensorId, std::vector<Layer>>;

/// Where an attention's kernel finds one of its inputs, in a tensor that the input would be copied from.
struct StridedRead {
    Operand tensor;
    Attention::Strides strides;
    size_t offset = 0;
};
using StridedReads = std::map<size_t, StridedRead>; ///< by the input's slot

/// The kernels of one workload, in the order in which they run.
struct Job {
    std::string name;
    std::string label; ///< of its first layer
    std::vector<Operand> inputs = {};
    std::vector<Operand> outputs = {};
    TransposedStores transposes = {};
    StridedReads reads = {};
    std::vector<KernelText> kernels = {};
    std::vector<LayerFailure> failures = {}; ///< by the number that a kernel gives FAIL

    /// What the weight store should keep while the workload lives.
    std::vector<std::shared_ptr<const void>> stored = {};

    /// The kernels run so many times, each for a slice of the batch.
    size_t slices = 1;
    size_t scratchBytes = 0;
};

} // namespace tenon::opencl
