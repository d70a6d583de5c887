#pragma once

#include "Commands.hpp"

#include <deque>
#include <future>

namespace tenon::cli {

/// The inputs of one item of a folder.
struct ItemInputs {
    /// What the files ask of the model. Empty if it has those sizes already, and then `arrays` are made too.
    InputShapes shapes;
    std::optional<InputFiles> files; ///< until the arrays are made
    std::vector<Array> arrays = {};
    std::optional<Photo> photo = {};
};

/// Reads and decodes a folder's next items on other threads, while the model runs on one.
class ReadAhead {
public:
    /// All three must outlive it.
    ReadAhead(const Request& request, const Model& model, const std::vector<std::string>& items);

    /// Items must be taken in order. Throws whatever reading that one threw.
    ItemInputs Take(size_t item);

    /// Frees what was read ahead, and from now on reads each item only when it is taken, which may be a second time.
    /// Returns false if that was so already.
    bool Stop();

private:
    ItemInputs Read(size_t item) const;

    const Request& request_;
    const Model& model_;
    const std::vector<std::string>& items_;
    size_t depth_; // items that are read beyond the one that runs
    std::deque<std::future<ItemInputs>> coming_;
};

} // namespace tenon::cli
