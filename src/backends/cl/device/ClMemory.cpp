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
    bool isImported = false;    ///< from that memory, by cl_arm_import_memory
    bool isDmaBuf = false;
};

const Area& AreaOf(const void* region) { return *static_cast<const Area*>(region); }

class Memory final : public DeviceMemory {
public:
    Memory(std::shared_ptr<const Gpu> gpu, std::shared_ptr<DmaBufs> dmaBufs, size_t bytes, bool isForConstants)
        : gpu_(std::move(gpu)),
          dmaBufs_(std::move(dmaBufs)),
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
            if (area.isDmaBuf) {
                const cl::Buffer between(gpu_->context, CL_MEM_COPY_HOST_PTR, bytes, const_cast<void*>(host));
                dmaBufs_->EnqueueCopy(stream_.Queue(), area.buffer, between, bytes);
                return;
            }
            if (!IsStaged(area)) {
                stream_.Queue().enqueueWriteBuffer(area.buffer, CL_TRUE, area.offset, bytes, host);
                return;
            }
            std::byte* staged = TakeStaging(bytes);
            const size_t wholePart = RoundUp(DivideUp(bytes, kMostUploadParts), kSmallestUploadPart);
            for (size_t done = 0; done < bytes; done += wholePart) {
                const size_t part = std::min(wholePart, bytes - done);
                CopyLarge(staged + done, static_cast<const std::byte*>(host) + done, part);
                stream_.Queue().enqueueWriteBuffer(area.buffer, CL_FALSE, area.offset + done, part, staged + done);
            }
        });
    }

    void Download(void* host, const void* region, size_t bytes) override {
        const Area& area = AreaOf(region);
        WithErrorNames([&] {
            const cl::CommandQueue& queue = stream_.Queue();
            if (area.isDmaBuf) {
                const cl::Buffer between(gpu_->context, CL_MEM_READ_WRITE, bytes);
                dmaBufs_->EnqueueCopy(queue, between, area.buffer, bytes);
                queue.enqueueReadBuffer(between, CL_FALSE, 0, bytes, host);
            } else if (area.isImported) {
                // No command may read or map imported memory, and the host sees it once the kernels are done.
                if (area.host != host) {
                    arrivals_.push_back({host, static_cast<const std::byte*>(area.host), bytes});
                }
            } else if (IsStaged(area)) {
                std::byte* staged = TakeStaging(bytes);
                queue.enqueueReadBuffer(area.buffer, CL_FALSE, area.offset, bytes, staged);
                arrivals_.push_back({host, staged, bytes});
            } else if (area.host != host) {
                queue.enqueueReadBuffer(area.buffer, CL_FALSE, area.offset, bytes, host);
            } else {
                // Only a mapping obliges the driver to bring the host's bytes up to date.
                mapped_.reserve(mapped_.size() + 1);
                mapped_.push_back(
                    {area.buffer, queue.enqueueMapBuffer(area.buffer, CL_FALSE, CL_MAP_READ, 0, bytes), bytes});
            }
        });
    }

    void Wait() override {
        WithErrorNames([&] {
            const bool stagesStatus = isStaged_ && stream_.ExpectsFailures();
            stream_.Wait(stagesStatus ? reinterpret_cast<cl_uint*>(TakeStaging(sizeof(cl_uint))) : nullptr);
        });
        for (const Arrival& arrival : arrivals_) {
            CopyLarge(arrival.host, arrival.staged, arrival.bytes);
        }
        arrivals_.clear();
        Unmap(mapped_);
        RewindStaging();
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
            auto* const own = static_cast<cl_mem>(handle);
            const bool isDmaBuf = dmaBufs_ && dmaBufs_->Has(own);
            return &borrowed_.emplace_back(
                Area{.buffer = isDmaBuf ? cl::Buffer(own, true) : CallersBuffer(*gpu_, own, bytes),
                     .stream = &stream_,
                     .bytes = bytes,
                     .isDmaBuf = isDmaBuf});
        });
    }

    void EndRun() noexcept override {
        arrivals_.clear();
        stream_.Abandon();
        Unmap(mapped_);
        RewindStaging();
        borrowed_.clear();
    }

private:
    struct Arrival {
        void* host;
        const std::byte* staged;
        size_t bytes;
    };

    struct Mapping {
        cl::Buffer buffer;
        void* address;
        size_t bytes;
    };
    using Mappings = std::vector<Mapping>;

    /// Only for mappings that have completed: a pointer is not valid before that, even for this.
    void Unmap(Mappings& mappings) noexcept {
        for (const Mapping& mapping : mappings) {
            stream_.Unmap(mapping.buffer, mapping.address);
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

    bool IsStaged(const Area& area) const {
        return isStaged_ && std::ranges::none_of(borrowed_, [&](const Area& other) { return &other == &area; });
    }

    /// Pinned host memory, which a discrete GPU reads and writes many times faster than the pageable kind. Each copy
    /// has its own until the next wait. Pinning is slow, so blocks serve all regions and are kept.
    std::byte* TakeStaging(size_t bytes) {
        for (; block_ < pinned_.size(); ++block_, usedOfBlock_ = 0) {
            if (usedOfBlock_ + bytes <= pinned_[block_].bytes) {
                return static_cast<std::byte*>(pinned_[block_].address) +
                       std::exchange(usedOfBlock_, RoundUp(usedOfBlock_ + bytes, kWidestLoad));
            }
        }
        constexpr size_t kSmallestBlock = 256 << 10;
        const size_t grown = pinned_.empty() ? kSmallestBlock : pinned_.back().bytes + pinned_.back().bytes / 2;
        const size_t size = std::max(bytes, std::min(grown, gpu_->largestAllocation));
        pinned_.reserve(pinned_.size() + 1);
        const cl::Buffer buffer(gpu_->context, CL_MEM_ALLOC_HOST_PTR, size);
        pinned_.push_back(
            {buffer, stream_.Queue().enqueueMapBuffer(buffer, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0, size), size});
        usedOfBlock_ = RoundUp(bytes, kWidestLoad);
        return static_cast<std::byte*>(pinned_.back().address);
    }

    void RewindStaging() noexcept {
        block_ = 0;
        usedOfBlock_ = 0;
    }

    std::shared_ptr<const Gpu> gpu_;
    std::shared_ptr<DmaBufs> dmaBufs_; // null if the device imports none
    Stream stream_;
    bool isStaged_;
    ImportFunction import_ = FindImportFunction(*gpu_, "cl_arm_import_memory_host");
    cl::Buffer whole_;
    std::map<std::pair<size_t, size_t>, cl::Buffer> parts_; // by offset and size
    std::deque<Area> areas_;
    std::deque<Area> borrowed_; // the caller's, for one run
    Mappings pinned_;
    size_t block_ = 0; // of those, the first that may have room
    size_t usedOfBlock_ = 0;
    Mappings mapped_; // the caller's outputs, from Download to Wait
    std::vector<Arrival> arrivals_;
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
Stream& StreamOf(const void* region) { return *AreaOf(region).stream; }

} // namespace tenon::opencl
