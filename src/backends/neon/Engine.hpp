#pragma once

#include "neon/Kernels.hpp"
#include "neon/threads/Scheduler.hpp"

#include <tenon/Elements.hpp>

#include <memory>
#include <string>

namespace tenon::neon {

/// What workloads run on.
struct Engine {
    /// The best instruction set that this processor has, but none above `cap` or, if that is empty, above
    /// TENON_MAX_ISA. Throws InvalidArgumentException for a wrong name or count, and BackendUnavailableException if the
    /// processor has no such set.
    static Engine Choose(int64_t threads, std::string cap = {});

    const char* instructionSet; ///< as users name it
    const Kernels* kernels;
    std::shared_ptr<Scheduler> scheduler;
};

/// The lanes that hold a type's stored values.
constexpr Lane LaneOf(DataType type) {
    switch (PlainType(type)) {
    case DataType::Float32:
        return Lane::F32;
    case DataType::Float64:
        return Lane::F64;
    case DataType::Float16:
        return Lane::F16;
    case DataType::Int8:
        return Lane::S8;
    case DataType::Int16:
        return Lane::S16;
    case DataType::Signed32:
        return Lane::S32;
    case DataType::UInt16:
        return Lane::U16;
    case DataType::UInt32:
        return Lane::U32;
    case DataType::Signed64:
    case DataType::UInt64: // which is only moved
        return Lane::S64;
    default:
        return Lane::U8;
    }
}

} // namespace tenon::neon
