#pragma once

#include <tenon/Array.hpp>

#include <nanobind/nanobind.h>

#include <memory>
#include <utility>
#include <vector>

namespace tenon::python {

/// A model's large outputs that Python has dropped, at most one for each port. The next call writes into those, since
/// the system takes longer to clear new pages than many a layer takes to fill them. Use it only with the GIL.
class OutputMemory {
public:
    /// The allocator recycles smaller blocks by itself.
    static constexpr size_t kLeastBytes = 1 << 20;

    /// So many bytes for an output, as a NumPy array.
    nanobind::object Take(size_t port, size_t bytes);

    /// Calls `run` with a vector of Arrays to fill, and gives each one's bytes and shape.
    template <typename Run>
    nanobind::list Filled(size_t ports, Run run) {
        std::vector<Array> arrays;
        std::vector<size_t> rooms;
        for (size_t port = 0; port < ports; ++port) {
            Block spare = std::exchange(SpareOf(port), {});
            arrays.push_back(std::move(spare.array));
            rooms.push_back(spare.room);
        }
        run(arrays);
        nanobind::list list;
        for (size_t port = 0; port < ports; ++port) {
            const Dims shape = DimsOf(arrays[port].Info());
            list.append(nanobind::make_tuple(HandOver(port, {std::move(arrays[port]), rooms[port]}), shape));
        }
        return list;
    }

private:
    struct Block {
        Array array;
        size_t room = 0; ///< the most bytes that it has had
    };

    Block& SpareOf(size_t port);

    /// The bytes, which Python owns until it drops them.
    nanobind::object HandOver(size_t port, Block block);

    std::shared_ptr<std::vector<Block>> spares_ = std::make_shared<std::vector<Block>>(); // by port
};

} // namespace tenon::python
