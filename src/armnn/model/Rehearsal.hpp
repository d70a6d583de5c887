#pragma once

#include "model/FunctionPlans.hpp"

namespace tenon {

/// A plan for each function of a program, with guesses for the sizes that come from data. Making it packs the weights
/// and finds the layers that no backend takes, and it is what the program's report and profile show.
class Rehearsal {
public:
    /// `outer` is the plan of the program's ports.
    Rehearsal(FunctionPlans& plans, const Plan& outer);

    uint64_t Serial() const { return serial_; } ///< of that plan

    /// Each function's layers and steps once, however often a run calls it.
    const NetworkReport& Report() const { return report_; }
    std::vector<double> Floors() const;

    /// An observer for one call of a function, which tells `observer` what happens in the terms of the report.
    Observer Translating(const Observer& observer, size_t function, const Plan& running) const;

private:
    struct Part {
        std::shared_ptr<const Plan> plan; ///< null if no guess has met the function's requirements
        size_t firstStep = 0;
        TensorId firstTensor = 0;
    };

    /// The ids that tensors have in the report.
    struct Numbering {
        std::vector<TensorId> ofVariables;
        TensorId next; ///< for those that rewrites have added
    };

    void AddToReport(Part& part, const Function& function, Numbering& numbering);

    uint64_t serial_;
    std::vector<Part> parts_; // by function
    NetworkReport report_;
};

} // namespace tenon
