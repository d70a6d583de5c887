#pragma once

#include "Types.hpp"

namespace armnn {
namespace experimental {

/// Names a network for IRuntime::Execute. It holds no memory: each run borrows that from the network.
class TENON_API IWorkingMemHandle {
public:
    virtual ~IWorkingMemHandle() = default;
    virtual NetworkId GetNetworkId() = 0;

    // These only keep a flag, which Execute sets.
    virtual void Allocate() = 0;
    virtual void Free() = 0;
    virtual bool IsAllocated() = 0;
};

} // namespace experimental
} // namespace armnn
