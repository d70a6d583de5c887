#pragma once

#include "graph/Program.hpp"

#include <tenon/Array.hpp>

namespace tenon {

/// The tensors and counters of one run of a Program. Its memory serves later runs too.
///
/// A tensor never changes once it is written, so variables share tensors and no move copies one. Its functions throw
/// RuntimeException for what a sound program doesn't do, since a saved one may be damaged.
class Variables {
public:
    struct Tensor {
        TensorInfo info;
        AlignedVector<std::byte> bytes;
        uint64_t writer = 0; ///< the serial number of the plan that has given it its info, if one has
    };

    struct Value {
        const TensorInfo* info = nullptr;
        const void* data = nullptr;
        size_t bytes = 0;
        std::shared_ptr<Tensor> owner = nullptr; ///< null for one of the caller's
    };

    /// Empties all variables.
    void Begin(const Program& program);

    /// The caller's tensor must last for the run.
    void Set(uint32_t variable, const TensorInfo& info, const void* data) {
        values_[variable] = {&info, data, info.GetNumBytes()};
    }

    const Value& operator[](uint32_t variable) const;

    /// The elements, which must take so many bytes.
    const void* Read(uint32_t variable, size_t bytes) const;

    /// Gives the variable a new tensor, whose elements are to be written. `writer` is as in Tensor.
    void* Write(uint32_t variable, const TensorInfo& info, uint64_t writer = 0);

    /// The values of some variables, until the next call or instruction.
    Span<const Value> Gather(const std::vector<uint32_t>& variables);

    /// Does an instruction that is no call, jump or failure.
    void Execute(const Instruction& instruction);

    std::vector<int64_t> counters;

    // Room to work in, so that a run allocates nothing.
    SizeChoice functionChoice;
    SizeChoice modelChoice;
    SizeValues modelValues;

private:
    void Move(const Instruction& instruction);
    void Append(const Instruction& instruction);
    void ReadElements(const Instruction& instruction);
    void ReadAxis(const Instruction& instruction);

    std::vector<Value> values_;
    std::vector<Value> gathered_;
    std::vector<std::vector<std::shared_ptr<Tensor>>> memory_; // for each variable, all that it has had
};

} // namespace tenon
