#pragma once

#include "Array.hpp"
#include "Report.hpp"

#include <armnn/BackendOptions.hpp>
#include <armnn/INetwork.hpp>

#include <memory>
#include <string>
#include <vector>

namespace tenon {

struct ModelOptions {
    /// Each layer goes to the first of these that takes it. An unknown one is an error; an unavailable one is skipped
    /// with a warning.
    std::vector<std::string> backends = {"CpuAcc", "CpuRef"};

    /// CpuAcc's threads. 0 means as many as the process has cores to use.
    unsigned int threads = 0;

    bool fusion = true;

    /// Lets a backend store or compute Float32 tensors as Float16. Of the built-in ones, only GpuAcc does.
    bool reduceFp32ToFp16 = false;

    /// Folders with backend plugins. They are searched before TENON_BACKEND_PATH.
    std::vector<std::string> backendPaths;

    std::vector<armnn::BackendOptions> backendOptions;
};

/// Where an input or an output is.
struct PortBuffer {
    /// In host memory or, if `backend` is given, that backend's kind of handle: a cl_mem for GpuAcc.
    void* address = nullptr;
    std::string_view backend = {};
};

class Executable;

/// A model that is ready to run. Copies share it, and any number of threads may run it at once.
///
///     tenon::Model model("digits.tflite");
///     auto outputs = model.Run({tenon::Array::FromReals(model.Inputs()[0].info, pixels)});
///     std::vector<float> scores = outputs[0].ToReals();
///
/// Failures are thrown as armnn::Exception.
class TENON_API Model {
public:
    /// Reads a .tflite or a .tenon file.
    explicit Model(const std::string& path, const ModelOptions& options = {});

    /// Output infos that the network leaves unset are inferred.
    explicit Model(const armnn::INetwork& network, const ModelOptions& options = {});

    const std::vector<Port>& Inputs() const { return Report().inputs; }
    const std::vector<Port>& Outputs() const { return Report().outputs; }

    /// Where each layer runs, and why not on an earlier backend.
    const NetworkReport& Report() const;

    /// Inputs and outputs are in the model's order. An input must have the stored type and the shape of its port,
    /// dimensions of size 1 apart.
    std::vector<Array> Run(const std::vector<Array>& inputs) const;

    /// Reuses `outputs` if they fit, and then allocates nothing.
    void Run(const std::vector<Array>& inputs, std::vector<Array>& outputs, const Observer* observer = nullptr) const;

    /// Runs on the caller's own buffers, which must be as large as their ports. Those on a device must be ready when it
    /// is called, and are when it returns.
    void Run(Span<const PortBuffer> inputs, Span<const PortBuffer> outputs) const;

private:
    std::shared_ptr<const Executable> loaded_;
};

/// Saves any readable model in Tenon's format. The target is replaced whole or not at all.
TENON_API void ConvertModel(const std::string& source, const std::string& target);

struct BackendStatus {
    std::string id;
    std::string plugin; ///< its file, if it came from one
    bool available = false;
    std::string description; ///< its device or instruction set, or why it is unavailable
};

/// Every backend that is built in, registered or found in the options' paths.
TENON_API std::vector<BackendStatus> ListBackends(const ModelOptions& options = {});

/// Tenon's own version, as in "0.1.0".
TENON_API const char* Version();

} // namespace tenon
