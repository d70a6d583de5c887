#include "neon/products/PairedFilter.hpp"

#include <algorithm>
#include <cstring>

namespace tenon::neon {
namespace {

Pairing PairColumns(Window window, size_t joinedTaps, bool pairs) {
    window.taps /= joinedTaps;
    return pairs ? Pairing::Paired(window) : Pairing::Plain(window);
}

/// Vectors are shared out evenly, since a narrow panel is slower for each of its channels.
std::vector<PairedFilter::Panel> CutChannelsIntoPanels(const ProductLayout& layout, size_t channels) {
    const size_t vectors = DivideUp(channels, layout.lanes);
    const size_t count = DivideUp(vectors, layout.panelVectors);
    std::vector<PairedFilter::Panel> panels;
    for (size_t panel = 0; panel < count; ++panel) {
        const size_t begin = DivideUp(vectors * panel, count) * layout.lanes;
        const size_t end = DivideUp(vectors * (panel + 1), count) * layout.lanes;
        panels.push_back({.first = begin, .channels = std::min(end, channels) - begin, .width = end - begin});
    }
    return panels;
}

} // namespace

PairedFilter::PairedFilter(const Kernels& kernels, const Convolution& shape, bool pairsRows, bool pairsColumns)
    : joinedTaps(!pairsColumns && shape.groups == 1 && shape.x.dilation == 1 ? shape.x.taps : 1),
      length(joinedTaps * shape.GroupInputs()),
      width(RoundUp(shape.GroupOutputs(), kernels.floats.lanes)),
      y(pairsRows ? Pairing::Paired(shape.y) : Pairing::Plain(shape.y)),
      x(PairColumns(shape.x, joinedTaps, pairsColumns)),
      panels(CutChannelsIntoPanels(kernels.floats, shape.GroupOutputs())),
      kernels_(kernels),
      shape_(shape),
      firstTerms_{0} {
    for (const std::vector<Pairing::Term>& rows : y.products) {
        for (const std::vector<Pairing::Term>& columns : x.products) {
            for (size_t term = 0; term < rows.size() * columns.size(); ++term) {
                terms_.push_back({&rows[term / columns.size()], &columns[term % columns.size()]});
            }
            firstTerms_.push_back(terms_.size());
        }
    }
}

size_t PairedFilter::OffsetOf(size_t group, size_t product, const Panel& panel) const {
    const size_t termsBefore = group * Terms() + firstTerms_[product];
    return (termsBefore * width + TermsOf(product).size() * panel.first) * length * sizeof(float);
}

void PairedFilter::Pack(const void* stored, size_t group, const Panel& panel, std::byte* scratch,
                        std::byte* packed) const {
    const size_t channelBytes = Depth() * sizeof(float);
    if (panel.width > panel.channels) {
        std::memset(scratch, 0, panel.width * channelBytes);
    }
    const size_t firstChannel = group * shape_.GroupOutputs() + panel.first;
    kernels_.transpose({.source = static_cast<const std::byte*>(stored) + firstChannel * channelBytes,
                        .sourceStride = static_cast<ptrdiff_t>(channelBytes),
                        .target = scratch,
                        .targetStride = panel.width * sizeof(float),
                        .rows = panel.channels,
                        .columns = Depth(),
                        .elementBytes = sizeof(float)});

    const size_t termBytes = length * panel.width * sizeof(float);
    for (size_t product = 0; product < Products(); ++product) {
        std::byte* target = packed + OffsetOf(group, product, panel);
        for (const Term& term : TermsOf(product)) {
            std::array<CombineTask::Addend, 9> addends{};
            size_t count = 0;
            for (const Pairing::Addend& row : term.row->taps) {
                for (const Pairing::Addend& column : term.column->taps) {
                    addends[count++] = {(row.index * x.sources.size() + column.index) * termBytes,
                                        row.factor * column.factor};
                }
            }
            kernels_.convolutions->combine({.source = scratch,
                                            .places = {kOnlySegment, 1},
                                            .addends = {addends.data(), count},
                                            .length = length * panel.width,
                                            .target = target,
                                            .targetStride = 0});
            target += termBytes;
        }
    }
}

float PairedFilter::WeightAt(const std::byte* packed, size_t index) const {
    const size_t group = index / Depth() / shape_.GroupOutputs();
    const size_t channel = index / Depth() % shape_.GroupOutputs();
    const size_t tap = index % Depth() / length;
    const Panel& panel = *std::prev(std::ranges::upper_bound(panels, channel, {}, &Panel::first));
    float weight = 0;
    for (const Pairing::Source& row : y.sources[tap / x.sources.size()]) {
        for (const Pairing::Source& column : x.sources[tap % x.sources.size()]) {
            const size_t product = row.product * x.products.size() + column.product;
            const size_t term = row.term * x.products[column.product].size() + column.term;
            const auto* weights = reinterpret_cast<const float*>(packed + OffsetOf(group, product, panel));
            weight += row.factor * column.factor *
                      weights[(term * length + index % length) * panel.width + channel - panel.first];
        }
    }
    return weight;
}

} // namespace tenon::neon
