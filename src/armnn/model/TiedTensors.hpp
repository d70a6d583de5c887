#pragma once

#include "model/LoadedModel.hpp"
#include "run/DeviceMirrors.hpp"
#include "run/GrowingTensor.hpp"

namespace tenon {

/// The tensors that a Session carries from outputs to inputs. A cache grows in place, in plans that give only its new
/// entries. Any other tensor changes places with its output.
class TiedTensors {
public:
    /// Runs a plan into `results`, once `bind` has given its workspace the inputs.
    using Runner =
        std::function<void(const Plan& plan, std::vector<Array>& results, const std::function<void(Workspace&)>& bind)>;

    /// The ports and the choice are those of one of the model's plans. Throws InvalidArgumentException if the ties name
    /// no ports, or ports that don't suit each other.
    TiedTensors(std::shared_ptr<LoadedModel> model, SizeChoice choice, std::vector<Port> inputs,
                const std::vector<Port>& outputs, const Ties& ties);

    bool AreOf(const LoadedModel& model) const { return &model == model_.get(); }

    /// The ports that are not tied.
    const std::vector<Port>& Inputs() const { return freeInputs_; }
    const std::vector<Port>& Outputs() const { return freeOutputs_; }

    /// With an array for each of those. Runs take turns, and one that fails changes no tensor.
    void Run(const std::vector<Array>& inputs, std::vector<Array>& outputs, const Runner& run);

    /// As Session::Tied and Session::SetTied.
    Array Get(const std::string& input);
    void Set(const std::string& input, const Array& values);

    void Reset();

private:
    struct Tensor {
        TiedPorts ports;
        const Growth* growth = nullptr;
        Dims growingAxes = {}; ///< along which it starts empty

        /// Until it is set, it is 0 with sizes that the first run gives.
        bool isSet = false;
        bool isUnchanged = false; ///< by the latest run, and so likely by the next

        /// One of the two has its elements, as the plan of the latest run wanted them.
        bool isInCache = false;
        GrowingTensor cache = {};
        Array values = {};

        const armnn::TensorShape& Shape() const { return isInCache ? cache.Shape() : values.Info().GetShape(); }
    };

    Tensor& Named(const std::string& input);
    void Assign(Tensor& tensor, Array values);
    Array FirstValues(const Tensor& tensor, const SizeChoice& choice) const;
    Array ValuesOf(const Tensor& tensor) const;
    bool GrowsInPlace(const std::vector<Array>& inputs) const;
    std::shared_ptr<const Plan> PlanFor(const std::vector<Array>& inputs, bool growsInPlace);
    void ArrangeTensors(bool growsInPlace);
    void Bind(Workspace& workspace, const std::vector<Array>& inputs);
    void SwapOutputs(std::vector<Array>& outputs);
    Span<const int32_t> StartsOf(const Growth& growth) const;
    void TakeResults(const Plan& plan);

    std::shared_ptr<LoadedModel> model_;
    SizeChoice firstChoice_;
    std::vector<Port> inputs_; // all
    size_t outputCount_;
    GrowingPlans* plans_ = nullptr; // null if no tensor grows in place

    std::vector<Port> freeInputs_;
    std::vector<Port> freeOutputs_;
    std::vector<size_t> freeInputPlaces_;
    std::vector<size_t> freeOutputPlaces_;

    TurnLock turn_; // guards the rest
    std::vector<Tensor> tensors_;
    DeviceMirrors mirrors_;
    SizeChoice choice_;
    std::vector<const armnn::TensorShape*> shapes_; // by input
    std::vector<Array> results_;                    // by output
};

/// Those whose names differ as "present.0.key" and "past_key_values.0.key" do, or as "present_0" and "past_0".
Ties UsualTies(const std::vector<Port>& inputs, const std::vector<Port>& outputs);

} // namespace tenon
