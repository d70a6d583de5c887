#include "ReadAhead.hpp"

#include "FolderItems.hpp"
#include "Loading.hpp"

#include <tenon/Resources.hpp>

#include <algorithm>
#include <utility>

namespace tenon::cli {
namespace {

/// A large photo takes tens of times as long to decode as a small model to run, but each holds memory.
constexpr size_t kMostItemsAhead = 8;

} // namespace

ReadAhead::ReadAhead(const Request& request, const Model& model, const std::vector<std::string>& items)
    : request_(request),
      model_(model),
      items_(items),
      depth_(std::min({UsableCores(), kMostItemsAhead, items.size() - 1})) {}

ItemInputs ReadAhead::Read(size_t item) const {
    const Request own = ForItem(request_, items_[item]);
    const std::vector<Port>& ports = model_.Inputs();
    InputFiles files(ports, own.inputs);
    ItemInputs read{.shapes = ShapesOf(own, ports, files), .files = std::nullopt, .photo = files.FirstPhoto()};
    if (read.photo && own.answer.drawing.empty()) {
        read.photo->stored = nullptr; // its size is all that is needed
    }

    // Planning is left to the thread that runs, since a backend may be slower once several have called it.
    const bool hasShapes = std::ranges::all_of(ports, [&](const Port& port) {
        const auto shape = read.shapes.find(port.name);
        return shape == read.shapes.end() || shape->second == DimsOf(port.info);
    });
    if (hasShapes) {
        read.shapes.clear();
        read.arrays = files.Arrays(model_, Missing::IsAnError);
    } else {
        read.files = std::move(files);
    }
    return read;
}

ItemInputs ReadAhead::Take(size_t item) {
    if (depth_ == 0) {
        return Read(item);
    }
    while (coming_.size() <= depth_ && item + coming_.size() < items_.size()) {
        coming_.push_back(std::async(&ReadAhead::Read, this, item + coming_.size()));
    }
    std::future<ItemInputs> next = std::move(coming_.front());
    coming_.pop_front();
    return next.get();
}

bool ReadAhead::Stop() {
    coming_.clear();
    return std::exchange(depth_, 0) > 0;
}

} // namespace tenon::cli
