#include "cl/device/ClMemory.hpp"

#include "cl/device/LargeCopy.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <map>

namespace tenon::opencl {
namespace {

/// Kernels load vectors of up to this many bytes, which must be aligned.
constexpr size_t kWidestLoad = 64;

/// An upload is sent in a few parts, so that one travels while the next is being staged.
constexpr size_t kMostUploadParts = 4;
constexpr size_t kSmallestUploadPart = 1 << 20;

/// What a region's handle points at.
struct Area {
    cl::Buffer buffer;
    Stream* stream;
    size_t bytes;
    size_t offset = 0;
    const void* host = nullptr; ///< the caller's memory, if the buffer is that
    bool isImported = false;
    mutable std::byte* staging = nullptr;
};

const Area& AreaOf(const void* region) { return *static_cast<const Area*>(region); }

class Memory final : public DeviceMemory {
public:
    Memory(std::shared_ptr<const Gpu> gpu, size_t bytes, bool isForConstants)
        : gpu_(std::move(gpu)),
          stream_(*gpu_, {gpu_->context, gpu_->device}),
          isStaged_(!isForConstants && !gpu_->sharesHostMemory) {
        if (bytes <= gpu_->largestAllocation) {
            whole_ = NewBuffer(bytes);
        }
    }

    ~Memory() override {
        stream_.Abandon();
        Unmap(pinned_);
    }

    Memory(const Memory&) = delete;
    Memory& operator=(const Memory&) = delete;

    /// If the device allows no buffer as large as the whole, each region is one of its own.
    void* Region(size_t offset, size_t bytes) override {
        if (whole_() != nullptr) {
            return &areas_.emplace_back(Area{whole_, &stream_, bytes, offset});
        }
        cl::Buffer& part = parts_[{offset, bytes}];
        if (part() == nullptr) {
            part = WithErrorNames([&] { return NewBuffer(std::max<size_t>(bytes, 1)); });
        }
        return &areas_.emplace_back(Area{part, &stream_, bytes});
    }

    void Upload(void* region, const void* host, size_t bytes) override {
        const Area& area = AreaOf(region);
        if (area.host == host || bytes == 0) {
            return;
        }
        WithErrorNames([&] {
            if (!IsStaged(area)) {
                stream_.Queue().enqueueWriteBuffer(area.buffer, CL_TRUE, area.offset, bytes, host);
                return;
            }
            const size_t wholePart = RoundUp(DivideUp(bytes, kMostUploadParts), kSmallestUploadPart);
            for (size_t done = 0; done < bytes; done += wholePart) {
                const size_t part = std::min(wholePart, bytes - done);
                CopyLarge(StagingOf(area) + done, static_cast<const std::byte*>(host) + done, part);
                stream_.Queue().enqueueWriteBuffer(area.buffer, CL_FALSE, area.offset + done, part,
                                                   area.staging + done);
            }
        });
    }

    void Download(void* host, const void* region, size_t bytes) override {
        const Area& area = AreaOf(region);
        WithErrorNames([&] {
            const cl::CommandQueue& queue = stream_.Queue();
            if (area.isImported) {
                // No command may read or map imported memory, and the host sees it once the kernels are done.
                if (area.host != host) {
                    arrivals_.push_back({host, static_cast<const std::byte*>(area.host), bytes});
                }
            } else if (area.host != host) {
                queue.enqueueReadBuffer(area.buffer, CL_FALSE, area.offset, bytes,
                                        IsStaged(area) ? StagingOf(area) : host);
                if (IsStaged(area)) {
                    arrivals_.push_back({host, area.staging, bytes});
                }
            } else {
                // Only a mapping obliges the driver to bring the host's bytes up to date.
                mapped_.reserve(mapped_.size() + 1);
                mapped_.emplace_back(area.buffer, queue.enqueueMapBuffer(area.buffer, CL_FALSE, CL_MAP_READ, 0, bytes));
            }
        });
    }

    void Wait() override {
        WithErrorNames([&] { stream_.Wait(); });
        for (const Arrival& arrival : arrivals_) {
            CopyLarge(arrival.host, arrival.staged, arrival.bytes);
        }
        arrivals_.clear();
        Unmap(mapped_);
    }

    void* Share(void* host, size_t bytes) override {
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
                   ? &borrowed_.emplace_back(Area{buffer, &stream_, bytes, 0, host, import_ != nullptr})
                   : nullptr;
    }

    void* Adopt(void* handle, size_t bytes) override {
        return WithErrorNames([&] {
            return &borrowed_.emplace_back(
                Area{CallersBuffer(*gpu_, static_cast<cl_mem>(handle), bytes), &stream_, bytes});
        });
    }

    void EndRun() noexcept override {
        arrivals_.clear();
        stream_.Abandon();
        Unmap(mapped_);
        borrowed_.clear();
    }

private:
    using Import = decltype(&clImportMemoryARM);

    struct Arrival {
        void* host;
        const std::byte* staged;
        size_t bytes;
    };

    using Mappings = std::vector<std::pair<cl::Buffer, void*>>;

    /// Only for mappings that have completed: a pointer is not valid before that, even for this.
    void Unmap(Mappings& mappings) noexcept {
        for (const auto& [buffer, address] : mappings) {
            stream_.Unmap(buffer, address);
        }
        stream_.Abandon();
        mappings.clear();
    }

    /// A driver may put off allocating until the first use, and a lack of room must show at load time.
    cl::Buffer NewBuffer(size_t bytes) {
        cl::Buffer buffer(gpu_->context, CL_MEM_READ_WRITE, bytes);
        const cl_uchar zero = 0;
        stream_.Queue().enqueueWriteBuffer(buffer, CL_TRUE, 0, sizeof(zero), &zero);
        return buffer;
    }

    Import FindImport() const {
        if (!gpu_->Has("cl_arm_import_memory_host")) {
            return nullptr;
        }
        return reinterpret_cast<Import>(
            clGetExtensionFunctionAddressForPlatform(gpu_->device.getInfo<CL_DEVICE_PLATFORM>(), "clImportMemoryARM"));
    }

    bool IsStaged(const Area& area) const {
        return isStaged_ && std::ranges::none_of(borrowed_, [&](const Area& other) { return &other == &area; });
    }

    /// Pinned host memory, which a discrete GPU reads and writes many times faster than the pageable kind.
    std::byte* StagingOf(const Area& area) {
        if (area.staging == nullptr) {
            auto& [buffer, address] =
                pinned_.emplace_back(cl::Buffer(gpu_->context, CL_MEM_ALLOC_HOST_PTR, area.bytes), nullptr);
            address = stream_.Queue().enqueueMapBuffer(buffer, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0, area.bytes);
            area.staging = static_cast<std::byte*>(address);
        }
        return area.staging;
    }

    std::shared_ptr<const Gpu> gpu_;
    Stream stream_;
    bool isStaged_;
    Import import_ = FindImport();
    cl::Buffer whole_;
    std::map<std::pair<size_t, size_t>, cl::Buffer> parts_; // by offset and size
    std::deque<Area> areas_;
    std::deque<Area> borrowed_; // the caller's, for one run
    Mappings pinned_;
    Mappings mapped_; // the caller's outputs, from Download to Wait
    std::vector<Arrival> arrivals_;
};

class ClDevice final : public Device {
public:
    explicit ClDevice(std::shared_ptr<const Gpu> gpu) : gpu_(std::move(gpu)) {}

    std::unique_ptr<DeviceMemory> Allocate(size_t bytes) override {
        return WithErrorNames([&] { return std::make_unique<Memory>(gpu_, bytes, false); });
    }
    std::unique_ptr<DeviceMemory> AllocateForConstants(size_t bytes) override {
        return WithErrorNames([&] { return std::make_unique<Memory>(gpu_, bytes, true); });
    }
    size_t Alignment() const override { return 2 * kWidestLoad; } // a GPU's cache line

private:
    std::shared_ptr<const Gpu> gpu_;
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
    return std::make_shared<ClDevice>(std::move(gpu));
}

Place PlaceOf(const void* region) { return {AreaOf(region).buffer(), AreaOf(region).offset}; }
Stream& StreamOf(const void* region) { return *AreaOf(region).stream; }

} // namespace tenon::opencl
