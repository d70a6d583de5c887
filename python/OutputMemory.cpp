#include "OutputMemory.hpp"

#include <nanobind/ndarray.h>

#include <algorithm>

namespace tenon::python {

namespace nb = nanobind;

OutputMemory::Block& OutputMemory::SpareOf(size_t port) {
    spares_->resize(std::max(spares_->size(), port + 1));
    return (*spares_)[port];
}

nb::object OutputMemory::Take(size_t port, size_t bytes) {
    Block block = std::exchange(SpareOf(port), {});
    if (bytes < block.room / 2) {
        block = {};
    }
    block.array.Reuse(TensorInfo(ShapeOf({bytes}), DataType::UInt8));
    return HandOver(port, std::move(block));
}

nb::object OutputMemory::HandOver(size_t port, Block block) {
    if (block.array.Bytes() < block.room / 2) { // a small result must not pin a large block
        Block copy{block.array};
        SpareOf(port) = std::exchange(block, std::move(copy));
    }
    if (block.array.Bytes() == 0) {
        return nb::bytearray();
    }
    block.room = std::max(block.room, block.array.Bytes());

    struct Loan {
        size_t port;
        Block block;
        std::weak_ptr<std::vector<Block>> home;
    };
    auto loan = std::make_unique<Loan>(Loan{port, std::move(block), spares_});
    const nb::capsule owner(loan.get(), [](void* held) noexcept {
        const std::unique_ptr<Loan> ended(static_cast<Loan*>(held));
        const auto spares = ended->home.lock();
        if (spares && ended->block.room >= kLeastBytes) {
            (*spares)[ended->port] = std::move(ended->block);
        }
    });
    Array& array = loan.release()->block.array;
    return nb::cast(nb::ndarray<nb::numpy, uint8_t>(array.Data(), {array.Bytes()}, owner));
}

} // namespace tenon::python
