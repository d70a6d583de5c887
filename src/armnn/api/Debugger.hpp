#pragma once

#include "run/Workspace.hpp"

#include <armnn/INetwork.hpp>

#include <mutex>

namespace tenon {

/// Optimize's Debug option: every tensor becomes a hidden output, and is shown after each run.
class Debugger {
public:
    /// Adds the outputs to what GraphOf gave for the network.
    Debugger(const armnn::INetwork& network, Graph& graph);

    void SetCallback(armnn::DebugCallbackFunction callback);
    void Show(const Workspace& workspace);

private:
    struct Probe {
        armnn::LayerGuid guid;
        unsigned int slot;
        std::string name;
    };

    static void Print(const Probe& probe, const Array& array);

    std::vector<Probe> probes_;
    std::mutex mutex_;
    armnn::DebugCallbackFunction callback_;
};

} // namespace tenon
