#pragma once

#include "cl/codegen/Job.hpp"
#include "cl/device/Gpu.hpp"

#include <tenon/Array.hpp>
#include <tenon/backend/Fusion.hpp>
#include <tenon/backend/Window.hpp>

#include <string>
#include <string_view>
#include <vector>

namespace tenon::opencl {

/// What code is generated for.
struct Target {
    std::shared_ptr<const Gpu> gpu;
    Precision precision = Precision::Exact; ///< the most that the user allows

    bool Allows(const Layer& layer, Precision wanted) const { return precision >= wanted && layer.precision >= wanted; }
};

/// Makes a kernel from one of the files in kernels/, by defining the macros that it uses.
class KernelWriter {
public:
    KernelWriter(const Target& target, Job& job) : target_(target), job_(job) {}

    void Define(const std::string& macro, const std::string& text);
    void Define(const std::string& macro, size_t number) { Define(macro, std::to_string(number)); }

    /// Defines INPUT_, OUTPUT_, TAPS_, STRIDE_, DILATION_, PAD_ and PAD_AFTER_ for the axes Y and X.
    void DefineWindows(const Window& y, const Window& x);

    /// Adds a parameter, LOAD_name(index) for `width` of its elements. For "input" it also defines
    /// SPREAD_input(loaded, array).
    void Read(const std::string& name, const Operand& operand, size_t width, DataType as);
    void Read(const std::string& name, const Operand& operand, size_t width) {
        Read(name, operand, width, operand.info.GetDataType());
    }
    void Read(const std::string& name, Array constant, size_t width);

    /// The statement with which a kernel fails the run.
    std::string Failure(const Layer& layer, const std::string& reason);

    /// What a kernel passes to FINISH.
    enum class Anchor {
        Sums,   ///< floats: real numbers, or steps from a quantized output's offset
        Stored, ///< the values of the anchor's output as they are
    };

    /// The widest that the group's FINISH can be, if that is to divide `run`: a power of two up to `limit`.
    static size_t WidthOf(const FusedGroup& group, size_t run, size_t limit);

    /// Defines WIDTH and the function behind FINISH.
    void WriteFinish(const FusedGroup& group, size_t width, Anchor anchor = Anchor::Sums);

    /// Choices that the device doesn't allow are left out.
    void Add(std::string_view text, std::string shape, std::vector<WorkSize> choices) &&;

private:
    class FinishText;

    void AddParameter(const std::string& declaration, const std::string& name, Argument argument,
                      bool isRestricted = false);

    const Target& target_;
    Job& job_;
    std::vector<std::pair<std::string, std::string>> macros_;
    std::vector<std::string> kernelDeclarations_;
    std::vector<std::string> declarations_; // of the functions that it calls
    std::vector<std::string> names_;
    std::vector<Argument> arguments_;
    std::string finish_;
};

/// For a kernel whose work-items don't work together. Each choice has `macros` too.
std::vector<WorkSize> PlainWorkSizes(size_t items, const std::map<std::string, size_t>& macros = {});

} // namespace tenon::opencl
