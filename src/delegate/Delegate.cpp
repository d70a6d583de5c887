#include "delegate/Kernel.hpp"

#include <armnn_delegate.hpp>
#include <tenon/Files.hpp>

#include <fmt/format.h>

#include <mutex>
#include <sstream>

namespace tenon::delegate {
namespace {

/// Kernels by the host's indices of their nodes.
using Kernels = std::map<std::vector<int>, std::unique_ptr<Kernel>>;

/// The kernels that the host is about to ask this thread for. Its call has no room for them.
thread_local Kernels waitingKernels;

host::Registration KernelRegistration() {
    host::Registration registration;
    registration.customName = "TfLiteArmNnDelegate";
    registration.init = [](host::Context* context, const char* buffer, size_t /*size*/) -> void* {
        Kernel* kernel = nullptr;
        Reporting(context, [&] {
            kernel = waitingKernels.at(ListOf(reinterpret_cast<const host::Partition*>(buffer)->nodes)).release();
        });
        return kernel;
    };
    registration.free = [](host::Context* /*context*/, void* kernel) { delete static_cast<Kernel*>(kernel); };
    registration.prepare = [](host::Context* context, host::Node* node) {
        auto* kernel = static_cast<Kernel*>(node->kernel);
        return kernel == nullptr ? host::Status::Error : Reporting(context, [&] { kernel->Prepare(*context); });
    };
    registration.invoke = [](host::Context* context, host::Node* node) {
        return Reporting(context, [&] { static_cast<Kernel*>(node->kernel)->Invoke(*context); });
    };
    return registration;
}

/// What interpreters share. Each has kernels of its own.
class Delegate {
public:
    explicit Delegate(armnnDelegate::DelegateOptions options)
        : settings_(std::make_shared<const Settings>(std::move(options))) {
        face_.owner = this;
        face_.flags = host::kAllowsDynamicTensors;
        face_.prepare = [](host::Context* context, host::Delegate* face) {
            return Reporting(context, [&] { static_cast<Delegate*>(face->owner)->Apply(*context); });
        };
    }

    host::Delegate& Face() { return face_; }

private:
    void Apply(host::Context& context) {
        HostGraph graph(context);
        Claim claim = ClaimNodes(graph, settings_->claiming);
        Explain(graph, claim);

        Kernels kernels;
        std::vector<int> claimed;
        for (auto& [places, loaded] : claim.partitions) {
            if (loaded.model && settings_->PrefersReference()) {
                loaded.model = loaded.part.Load(loaded.part.inputShapes, settings_->running);
            }
            if (loaded.model && !settings_->given.GetSerializeToDot().empty()) {
                Draw(loaded.model->Report());
            }
            const std::vector<int> nodes = graph.IndicesOf(places);
            claimed.insert(claimed.end(), nodes.begin(), nodes.end());
            kernels[nodes] = std::make_unique<Kernel>(std::move(loaded), settings_);
        }

        const OwnedVector nodes = MakeVector(claimed);
        waitingKernels = std::move(kernels);
        const host::Status status = context.replaceNodes(&context, KernelRegistration(), nodes.get(), &face_);
        waitingKernels.clear();
        Check(status, "hand over its operators");
    }

    /// Logs what the host keeps, or throws if it may keep nothing.
    void Explain(const HostGraph& graph, const Claim& claim) const {
        for (const auto& [place, reason] : claim.refusals) {
            const std::string text = fmt::format("the interpreter keeps {}: {}", graph.Label(place), reason);
            if (settings_->given.TfLiteRuntimeFallbackDisabled()) {
                throw armnn::InvalidArgumentException("disable-tflite-runtime-fallback is set, but " + text);
            }
            ARMNN_LOG(info) << text;
        }
        ARMNN_LOG(info) << fmt::format("the delegate takes {} of {} operators, in {} partition{}",
                                       graph.Nodes().size() - claim.refusals.size(), graph.Nodes().size(),
                                       claim.partitions.size(), claim.partitions.size() == 1 ? "" : "s");
    }

    /// The file gets each different graph of this delegate's, one after another.
    void Draw(const NetworkReport& report) {
        std::ostringstream graph;
        WriteDot(report, graph);
        const std::scoped_lock lock(drawing_);
        if (drawn_.find(graph.str()) == std::string::npos) {
            drawn_ += graph.str();
        }
        WriteFiles({{settings_->given.GetSerializeToDot(), drawn_}});
    }

    host::Delegate face_;
    std::shared_ptr<const Settings> settings_;
    std::mutex drawing_;
    std::string drawn_;
};

} // namespace
} // namespace tenon::delegate

namespace armnnDelegate {

DelegateOptions TfLiteArmnnDelegateOptionsDefault() { return {}; }

TfLiteDelegate* TfLiteArmnnDelegateCreate(DelegateOptions options) {
    auto* delegate = new tenon::delegate::Delegate(std::move(options));
    return reinterpret_cast<TfLiteDelegate*>(&delegate->Face());
}

void TfLiteArmnnDelegateDelete(TfLiteDelegate* delegate) {
    if (delegate != nullptr) {
        delete static_cast<tenon::delegate::Delegate*>(
            reinterpret_cast<tenon::delegate::host::Delegate*>(delegate)->owner);
    }
}

} // namespace armnnDelegate

// What TFLite looks for in an external delegate.
extern "C" {

TENON_API TfLiteDelegate* tflite_plugin_create_delegate(const char* const* keys, const char* const* values,
                                                        size_t count, void (*reportError)(const char*)) {
    try {
        return armnnDelegate::TfLiteArmnnDelegateCreate({keys, values, count, reportError});
    } catch (const std::exception& error) {
        if (reportError != nullptr) {
            reportError(error.what());
        } else {
            ARMNN_LOG(error) << error.what();
        }
        return nullptr;
    }
}

TENON_API void tflite_plugin_destroy_delegate(TfLiteDelegate* delegate) {
    armnnDelegate::TfLiteArmnnDelegateDelete(delegate);
}
}
