#pragma once

#include "Types.hpp"

#include <memory>

namespace armnn {
namespace experimental {

/// Learns of the end of a run that a Threadpool was given.
class TENON_API IAsyncExecutionCallback {
public:
    virtual ~IAsyncExecutionCallback() = default;

    /// Called on one of the pool's threads.
    virtual void Notify(Status status, InferenceTimingPair timeTaken) = 0;
};

using IAsyncExecutionCallbackPtr = std::shared_ptr<IAsyncExecutionCallback>;

} // namespace experimental
} // namespace armnn
