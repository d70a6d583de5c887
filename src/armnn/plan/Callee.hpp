#pragma once

#include <tenon/Report.hpp>
#include <tenon/TensorPack.hpp>

namespace tenon {

class Plan;
class Workspace;

/// What runs in place of actions, for a model with control flow. It makes plans as it goes, which takes more than this
/// folder knows: model/Interpreter.cpp has it. Any number of threads may call it.
class Callee {
public:
    Callee() = default;
    Callee(const Callee&) = delete;
    Callee& operator=(const Callee&) = delete;
    virtual ~Callee() = default;

    /// The pack has all ports of the workspace's plan, in host memory.
    virtual void Run(Workspace& outer, const TensorPack& pack, const Observer* observer) = 0;

    virtual NetworkReport Report(const Plan& outer) = 0;
    virtual std::vector<double> Floors(const Plan& outer) = 0;
};

} // namespace tenon
