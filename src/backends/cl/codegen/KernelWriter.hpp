#pragma once

#include "cl/codegen/ClText.hpp"
#include "cl/codegen/Extent.hpp"
#include "cl/codegen/Job.hpp"
#include "cl/device/Gpu.hpp"

#include <tenon/Array.hpp>
#include <tenon/backend/Fusion.hpp>
#include <tenon/backend/WeightStore.hpp>
#include <tenon/backend/Window.hpp>

#include <string>
#include <string_view>
#include <vector>

namespace tenon::opencl {

/// What code is generated for.
struct Target {
    std::shared_ptr<const Gpu> gpu;
    Precision precision = Precision::Exact; ///< the most that the user allows
    WeightStore weights = {};
    bool allowsWarpgroups = true;

    bool Allows(const Layer& layer, Precision wanted) const { return precision >= wanted && layer.precision >= wanted; }
};

/// Makes a kernel from one of the files in kernels/, by defining the macros that it uses. A fixed size becomes a
/// constant, and a free one an argument.
class KernelWriter {
public:
    KernelWriter(const Target& target, Job& job) : target_(target), job_(job) {}

    const Target& ItsTarget() const { return target_; }

    void Define(const std::string& macro, const std::string& text);
    void Define(const std::string& macro, const Extent& number) { Define(macro, Number(number)); }
    void DefineFlag(const std::string& macro, bool isSet) { Define(macro, isSet ? "1" : "0"); }

    /// For a size that costs little as an argument, so that layers which differ in it may share a kernel.
    void DefineShareable(const std::string& macro, const Extent& size) { Define(macro, Shareable(size)); }

    /// An expression of the type uint.
    std::string Number(const Extent& number);
    std::vector<std::string> Numbers(const Extents& numbers);

    /// An expression of the type float.
    std::string Real(float value, bool isFree);

    /// The expression for where the element of the row-major `index` is.
    std::string Offset(const View& view, const std::string& index = "index");

    /// Whether layers with other strides and padding may share a kernel.
    enum class Strides { Constant, Shareable };

    /// Defines INPUT_, OUTPUT_, TAPS_, STRIDE_, DILATION_, PAD_ and PAD_AFTER_ for the axes Y and X of a layer's NHWC
    /// images.
    void DefineWindows(const Layer& layer, const Window& y, const Window& x, Strides strides = Strides::Constant);

    /// Adds a parameter, and LOAD_name(index) for `width` of its elements. For "input" it also defines
    /// SPREAD_input(loaded, array).
    void Read(const std::string& name, const Operand& operand, size_t width, DataType as);
    void Read(const std::string& name, const Operand& operand, size_t width) {
        Read(name, operand, width, operand.info.GetDataType());
    }

    /// The same for a constant in a layout of the kernel's own, which may depend on its work size.
    void ReadPacked(const std::string& name, DataType type, size_t width,
                    std::function<Packing(const WorkSize&)> packing);
    void ReadPacked(const std::string& name, DataType type, size_t width, Packing packing);

    size_t PackedCount() const { return kernel_.packings.size(); }

    /// What a result goes through before it is stored.
    std::span<const Layer> TransposesOf(const Operand& result) const;

    /// The name of a tensor's parameter, which is added if it is new. An output must be one of the job's.
    std::string InputParameter(const Operand& tensor);
    std::string OutputParameter(const Operand& tensor, bool isRestricted);

    /// It comes after the macros that are defined here, and before the body.
    void AddFunction(const std::string& text) { functions_ += text; }

    /// The statement with which a kernel fails the run.
    std::string Failure(const Layer& layer, const std::string& reason);

    /// What a kernel passes to FINISH.
    enum class Anchor {
        Sums,   ///< floats: real numbers, or steps from a quantized output's offset
        Stored, ///< the values of the anchor's output as they are
    };

    /// The widest that the group's FINISH can be, if that is to divide `run`: a power of two up to `limit`.
    static size_t WidthOf(const FusedGroup& group, const Extent& run, size_t limit);

    /// Defines WIDTH and the function behind FINISH.
    void WriteFinish(const FusedGroup& group, size_t width, Anchor anchor = Anchor::Sums);

    /// The same for groups whose results are side by side along the last axis, as far as FINISH's index is concerned.
    void WriteFinishSideBySide(std::span<const FusedGroup> groups, size_t width);

    void Add(std::string_view body, std::string shape, WorkSizes workSizes) &&;

private:
    std::string Shareable(const Extent& size);
    void AddParameter(const std::string& declaration, const std::string& name, Argument argument,
                      bool isRestricted = false);
    void AddFinish(const std::string& name, const FusedGroup& group, size_t width, Anchor anchor);
    void DefineLoad(const std::string& name, DataType type, size_t width);

    const Target& target_;
    Job& job_;
    std::vector<std::pair<std::string, std::string>> macros_;
    std::vector<std::string> kernelDeclarations_;
    std::vector<std::string> declarations_; // of the functions that it calls
    std::vector<std::string> names_;
    KernelText kernel_;
    std::map<TensorId, std::string> inputNames_;
    std::map<Argument::Kind, std::pair<size_t, std::string>> latestOfKind_; // an argument's index and name
    std::string functions_;
};

/// `macros` with each size of a work-group, from the likeliest to be best.
std::vector<WorkSize> WithGroupSizes(const WorkSize& macros);

/// For a kernel in which LANES work-items share each result. `best` is the likeliest count, and `most` the largest.
WorkSizes LaneWorkSizes(const Extent& results, size_t best, size_t most);

/// For a kernel of so many work-items, which don't work together.
WorkSizes PlainWorkSizes(size_t items);

} // namespace tenon::opencl
