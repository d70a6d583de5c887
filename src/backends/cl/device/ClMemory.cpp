#include "cl/device/ClMemory.hpp"

#include "cl/device/DmaBufs.hpp"
#include "cl/device/LargeCopy.hpp"

#include <tenon/backend/DmaBuf.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <map>
#include <utility>

namespace tenon::opencl {
namespace {

/// Kernels load vectors of up to this many bytes, which must be aligned.
constexpr size_t kWidestLoad = 64;

/// What a region's handle points at.
struct Area {
    cl::Buffer buffer;
    Channel* channel;
    size_t bytes;
    size_t offset = 0;
    const void* host = nullptr; ///< the caller's memory, if the buffer is that
    bool isImported = false;    ///< from that memory, by cl_arm_import_memory
    bool isDmaBuf = false;
};

const Area& AreaOf(const void* region) { return *static_cast<const Area*>(region); }

class Memory final : public DeviceMemory {
public:
    Memory(std::shared_ptr<const Gpu> gpu, std::shared_ptr<DmaBufs> dmaBufs, size_t bytes, bool isForConstants)
        : gpu_(std::move(gpu)),
          dmaBufs_(std::move(dmaBufs)),
          channel_(*gpu_),
          isStaged_(!isForConstants && !gpu_->sharesHostMemory) {
        if (bytes <= gpu_->largestAllocation) {
            whole_ = NewBuffer(bytes);
        }
    }

    ~Memory() override { channel_.transfers.Abandon(); }

    Memory(const Memory&) = delete;
    Memory& operator=(const Memory&) = delete;

    /// If the device allows no buffer as large as the whole, each region is one of its own.
    void* Region(size_t offset, size_t bytes) override {
        if (whole_() != nullptr) {
            return &areas_.emplace_back(Area{whole_, &channel_, bytes, offset});
        }
        cl::Buffer& part = parts_[{offset, bytes}];
        if (part() == nullptr) {
            part = WithErrorNames([&] { return NewBuffer(std::max<size_t>(bytes, 1)); });
        }
        return &areas_.emplace_back(Area{part, &channel_, bytes});
    }

    void Upload(void* region, const void* host, size_t bytes) override {
        const Area& area = AreaOf(region);
        if (area.host == host || bytes == 0) {
            return;
        }
        WithErrorNames([&] {
            if (IsStaged(area) && std::ranges::count(lasting_, host) > 0) {
                channel_.transfers.UploadLasting(PlaceOf(region), host, bytes);
            } else if (IsStaged(area)) {
                channel_.transfers.Upload(PlaceOf(region), host, bytes);
            } else if (area.isDmaBuf) {
                const cl::Buffer between(gpu_->context, CL_MEM_COPY_HOST_PTR, bytes, const_cast<void*>(host));
                dmaBufs_->EnqueueCopy(Queue(), area.buffer, between, bytes);
            } else {
                Queue().enqueueWriteBuffer(area.buffer, CL_TRUE, area.offset, bytes, host);
            }
        });
    }

    void Download(void* host, const void* region, size_t bytes) override {
        const Area& area = AreaOf(region);
        WithErrorNames([&] {
            if (IsStaged(area)) {
                channel_.transfers.Download(host, PlaceOf(region), bytes);
                return;
            }
            const cl::CommandQueue& queue = Queue();
            if (area.isDmaBuf) {
                const cl::Buffer between(gpu_->context, CL_MEM_READ_WRITE, bytes);
                dmaBufs_->EnqueueCopy(queue, between, area.buffer, bytes);
                queue.enqueueReadBuffer(between, CL_FALSE, 0, bytes, host);
            } else if (area.isImported) {
                // No command may read or map imported memory, and the host sees it once the kernels are done.
                if (area.host != host) {
                    fromImported_.push_back({.target = host, .source = area.host, .bytes = bytes});
                }
            } else if (area.host != host) {
                queue.enqueueReadBuffer(area.buffer, CL_FALSE, area.offset, bytes, host);
            } else {
                // Only a mapping obliges the driver to bring the host's bytes up to date.
                mapped_.reserve(mapped_.size() + 1);
                mapped_.push_back({area.buffer, queue.enqueueMapBuffer(area.buffer, CL_FALSE, CL_MAP_READ, 0, bytes)});
            }
        });
    }

    void Wait() override {
        WithErrorNames([&] { isStaged_ ? channel_.transfers.Wait() : channel_.stream.Wait(); });
        for (const HostCopy& copy : fromImported_) {
            CopyLarge(copy.target, copy.source, copy.bytes);
        }
        fromImported_.clear();
        Unmap();
    }

    void* Share(void* host, size_t bytes) override {
        // Bytes that a device may use in place are the run's until it ends, so their upload needn't be done at once.
        if (isStaged_) {
            lasting_.push_back(host);
        }
        if (!gpu_->sharesHostMemory || reinterpret_cast<uintptr_t>(host) % kWidestLoad != 0) {
            return nullptr;
        }

        // Mali's driver copies what is given with CL_MEM_USE_HOST_PTR, and has a function that doesn't. That flushes
        // and drops whole cache lines, so one that the buffer shares with other data could lose writes.
        const size_t line = std::max(gpu_->cacheLineBytes, kWidestLoad);
        if (import_ != nullptr && (reinterpret_cast<uintptr_t>(host) % line != 0 || bytes % line != 0)) {
            return nullptr;
        }
        cl_int status = CL_SUCCESS;
        const cl::Buffer buffer(
            import_ != nullptr
                ? import_(gpu_->context(), CL_MEM_READ_WRITE, nullptr, host, bytes, &status)
                : clCreateBuffer(gpu_->context(), CL_MEM_READ_WRITE | CL_MEM_USE_HOST_PTR, bytes, host, &status));
        return status == CL_SUCCESS
                   ? &borrowed_.emplace_back(Area{buffer, &channel_, bytes, 0, host, import_ != nullptr})
                   : nullptr;
    }

    void* Adopt(void* handle, size_t bytes) override {
        return WithErrorNames([&] {
            auto* const own = static_cast<cl_mem>(handle);
            const bool isDmaBuf = dmaBufs_ && dmaBufs_->Has(own);
            return &borrowed_.emplace_back(
                Area{.buffer = isDmaBuf ? cl::Buffer(own, true) : CallersBuffer(*gpu_, own, bytes),
                     .channel = &channel_,
                     .bytes = bytes,
                     .isDmaBuf = isDmaBuf});
        });
    }

    void EndRun() noexcept override {
        channel_.transfers.Abandon();
        Unmap();
        fromImported_.clear();
        lasting_.clear();
        borrowed_.clear();
    }

private:
    struct HostCopy {
        void* target;
        const void* source;
        size_t bytes;
    };

    struct Mapping {
        cl::Buffer buffer;
        void* address;
    };

    /// For a command that comes after all earlier copies.
    const cl::CommandQueue& Queue() {
        channel_.transfers.Send();
        return channel_.stream.Queue();
    }

    /// Only once the mappings have completed: a pointer is not valid before that, even for this.
    void Unmap() noexcept {
        for (const Mapping& mapping : mapped_) {
            channel_.stream.Unmap(mapping.buffer, mapping.address);
        }
        channel_.stream.Abandon();
        mapped_.clear();
    }

    /// A driver may put off allocating until the first use, and a lack of room must show at load time.
    cl::Buffer NewBuffer(size_t bytes) {
        cl::Buffer buffer(gpu_->context, CL_MEM_READ_WRITE, bytes);
        const cl_uchar zero = 0;
        Queue().enqueueWriteBuffer(buffer, CL_TRUE, 0, sizeof(zero), &zero);
        return buffer;
    }

    bool IsStaged(const Area& area) const {
        return isStaged_ && std::ranges::none_of(borrowed_, [&](const Area& other) { return &other == &area; });
    }

    std::shared_ptr<const Gpu> gpu_;
    std::shared_ptr<DmaBufs> dmaBufs_; // null if the device imports none
    Channel channel_;
    bool isStaged_;
    ImportFunction import_ = FindImportFunction(*gpu_, "cl_arm_import_memory_host");
    cl::Buffer whole_;
    std::map<std::pair<size_t, size_t>, cl::Buffer> parts_; // by offset and size
    std::deque<Area> areas_;
    std::deque<Area> borrowed_;          // the caller's, for one run
    std::vector<const void*> lasting_;   // what Share was offered in this run
    std::vector<Mapping> mapped_;        // the caller's outputs, from Download to Wait
    std::vector<HostCopy> fromImported_; // likewise
};

class ClDevice : public Device {
public:
    ClDevice(std::shared_ptr<const Gpu> gpu, std::shared_ptr<DmaBufs> dmaBufs)
        : gpu_(std::move(gpu)), dmaBufs_(std::move(dmaBufs)) {}

    std::unique_ptr<DeviceMemory> Allocate(size_t bytes) override {
        return WithErrorNames([&] { return std::make_unique<Memory>(gpu_, dmaBufs_, bytes, false); });
    }
    std::unique_ptr<DeviceMemory> AllocateForConstants(size_t bytes) override {
        return WithErrorNames([&] { return std::make_unique<Memory>(gpu_, dmaBufs_, bytes, true); });
    }
    size_t Alignment() const override { return 2 * kWidestLoad; } // a GPU's cache line

protected:
    DmaBufs& ItsDmaBufs() const { return *dmaBufs_; }

private:
    std::shared_ptr<const Gpu> gpu_;
    std::shared_ptr<DmaBufs> dmaBufs_;
};

class ImportingDevice final : public ClDevice, public DmaBufImporter {
public:
    using ClDevice::ClDevice;

    std::shared_ptr<void> ImportDmaBuf(int descriptor, size_t bytes) override {
        return ItsDmaBufs().Import(descriptor, bytes);
    }
};

} // namespace

cl::Buffer CallersBuffer(const Gpu& gpu, cl_mem handle, size_t bytes) {
    cl::Buffer buffer(handle, true);
    if (buffer.getInfo<CL_MEM_CONTEXT>()() != gpu.context()) {
        throw armnn::InvalidArgumentException("a cl_mem belongs to another OpenCL context");
    }
    if (buffer.getInfo<CL_MEM_SIZE>() < bytes) {
        throw armnn::InvalidArgumentException(
            fmt::format("a cl_mem has {} bytes, but its tensor takes {}", buffer.getInfo<CL_MEM_SIZE>(), bytes));
    }
    if (gpu.sharesHostMemory && reinterpret_cast<uintptr_t>(buffer.getInfo<CL_MEM_HOST_PTR>()) % kWidestLoad != 0) {
        throw armnn::InvalidArgumentException(
            fmt::format("a cl_mem uses host memory that is not aligned to {} bytes", kWidestLoad));
    }
    return buffer;
}

std::shared_ptr<Device> MakeDevice(std::shared_ptr<const Gpu> gpu) {
    if (const ImportFunction import = FindImportFunction(*gpu, "cl_arm_import_memory_dma_buf")) {
        return std::make_shared<ImportingDevice>(gpu, std::make_shared<DmaBufs>(gpu, import));
    }
    return std::make_shared<ClDevice>(std::move(gpu), nullptr);
}

Place PlaceOf(const void* region) { return {AreaOf(region).buffer(), AreaOf(region).offset}; }
Channel& ChannelOf(const void* region) { return *AreaOf(region).channel; }

} // namespace tenon::opencl
