#pragma once

#include "delegate/Claim.hpp"
#include "delegate/Settings.hpp"

namespace tenon::delegate {

/// Runs one partition for the host, on the host's own buffers. It belongs to one interpreter, and so to one thread at a
/// time. Faults throw armnn::Exception.
class Kernel {
public:
    Kernel(LoadedPart loaded, std::shared_ptr<const Settings> settings);

    /// Plans for the inputs' present shapes, and gives the outputs theirs.
    void Prepare(host::Context& context);

    void Invoke(host::Context& context);

private:
    std::vector<Shape> InputShapes(const host::Context& context) const;
    bool IsPlanned(const host::Context& context) const;
    void Plan(const host::Context& context);
    void LoadAgain(const host::Context& context);
    void RunThroughArrays(host::Context& context);

    Part part_;
    std::optional<Model> model_; // nothing if the part has no outputs
    std::shared_ptr<const Settings> settings_;
    bool hasWholeList_; // whether the model has Settings::running

    std::vector<PortBuffer> inputs_;
    std::vector<PortBuffer> outputs_;
    std::vector<Array> results_;
};

} // namespace tenon::delegate
