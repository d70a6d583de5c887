#include "cl/device/ContextState.hpp"

#include <tenon/gpu/Context.hpp>

#include <map>

namespace tenon::opencl {
namespace {

struct LiveContexts {
    std::mutex mutex;
    std::map<int64_t, std::weak_ptr<ContextState>> byNumber;
    int last = 0;
};

LiveContexts& TheContexts() {
    static LiveContexts contexts;
    return contexts;
}

std::shared_ptr<ContextState> NewState(const std::shared_ptr<const Gpu>& gpu, const cl::CommandQueue& queue) {
    LiveContexts& contexts = TheContexts();
    const std::scoped_lock lock(contexts.mutex);
    std::erase_if(contexts.byNumber, [](const auto& entry) { return entry.second.expired(); });
    std::shared_ptr<ContextState> state(new ContextState{gpu, queue, ++contexts.last, {*gpu, queue}});
    contexts.byNumber[state->number] = state;
    return state;
}

} // namespace

std::shared_ptr<ContextState> ContextState::Find(int64_t number) {
    LiveContexts& contexts = TheContexts();
    const std::scoped_lock lock(contexts.mutex);
    std::shared_ptr<ContextState> state = contexts.byNumber[number].lock();
    return state ? state
                 : throw armnn::InvalidArgumentException(
                       "the option Context must come from a gpu::Context that still exists");
}

} // namespace tenon::opencl

namespace tenon::gpu {

using namespace opencl;

Context Context::Default() {
    static const Context& context = *new Context(std::string()); // never destroyed, as its device isn't
    return context;
}

Context::Context(const std::string& device) {
    const std::shared_ptr<const Gpu> gpu = Gpu::Choose(device);
    state_ = WithErrorNames([&] { return NewState(gpu, {gpu->context, gpu->device}); });
}

Context::Context(cl_command_queue queue) {
    state_ = WithErrorNames([&] {
        const cl::CommandQueue retained(queue, true);
        if ((retained.getInfo<CL_QUEUE_PROPERTIES>() & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) != 0) {
            throw armnn::InvalidArgumentException("the OpenCL queue must run its commands in order");
        }
        return NewState(
            std::make_shared<const Gpu>(retained.getInfo<CL_QUEUE_CONTEXT>(), retained.getInfo<CL_QUEUE_DEVICE>()),
            retained);
    });
}

cl_context Context::Handle() const { return state_->gpu->context(); }
cl_command_queue Context::Queue() const { return state_->queue(); }
const std::string& Context::DeviceName() const { return state_->gpu->name; }

void Context::Finish() const {
    WithErrorNames([&] { state_->queue.finish(); });
}

armnn::BackendOptions Context::Options() const { return {"GpuAcc", {{"Context", state_->number}}}; }

} // namespace tenon::gpu
