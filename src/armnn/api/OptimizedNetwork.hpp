#pragma once

#include "api/Debugger.hpp"
#include "api/LayerFace.hpp"
#include "api/Profiler.hpp"
#include "ops/Operators.hpp"
#include "run/Executable.hpp"

#include <armnn/INetwork.hpp>

#include <memory>

namespace tenon {

class OptimizedNetwork final : public armnn::IOptimizedNetwork {
public:
    explicit OptimizedNetwork(std::shared_ptr<const Executable> compiled)
        : executable(std::move(compiled)), profiler(std::make_shared<Profiler>(executable->Report())) {}

    static const OptimizedNetwork& From(const armnn::IOptimizedNetwork& network) {
        return static_cast<const OptimizedNetwork&>(network);
    }

    std::shared_ptr<const Executable> executable;
    std::shared_ptr<armnn::IProfiler> profiler;
    armnn::LayerGuid guid = NewGuid();
    Graph source; ///< for ExecuteStrategy
    ShapeRules shapeRules;
    std::shared_ptr<Debugger> debugger; ///< null without the Debug option
};

} // namespace tenon
