#pragma once

#include <tenon/Array.hpp>
#include <tenon/backend/Filter.hpp>
#include <tenon/backend/WeightStore.hpp>

namespace tenon::neon {

/// Memory for weights, all of which is written soon. Unlike a vector's, it isn't cleared first.
class PackedBytes {
public:
    PackedBytes() = default;
    explicit PackedBytes(size_t size);

    std::byte* Data() const { return bytes_.get(); }
    size_t Size() const { return bytes_.get_deleter().size; }

private:
    struct Delete {
        void operator()(std::byte* memory) const { FreeCounted(memory, size); }
        size_t size;
    };
    std::unique_ptr<std::byte, Delete> bytes_;
};

/// The weights and the bias of a convolution or a dense layer, and the model's store for what is packed from them.
class ProductConstants {
public:
    ProductConstants(const WeightStore& store, const Layer& layer) : store_(store), layer_(layer) {}

    /// The input is of floats, and the weights are bytes.
    bool AreHybrid() const { return !layer_.Input().IsQuantized() && layer_.Input(1).IsQuantized(); }

    /// Hold it while the weights are read.
    [[nodiscard]] std::shared_ptr<const void> Read() const { return store_.Read(layer_.inputs[1]); }

    /// What `pack()` makes of the weights alone, which layers with other biases and scales can share. `Packed` has a
    /// function `Unpack(void*)`, which lets the model free the originals.
    template <typename Packed, typename Pack>
    std::shared_ptr<const Packed> Weights(const std::string& layout, Pack pack) const {
        std::shared_ptr<const void> reading;
        const auto packed = store_.Get<Packed>({layer_.inputs[1]}, layout + DescribeWindow(), [&] {
            reading = Read();
            return pack();
        });
        store_.Replace(layer_.inputs[1], [packed](void* elements) { packed->Unpack(elements); });
        return packed;
    }

    /// What `pack(filter)` makes of the weights, the bias and the layer's scales. The filter's float weights can be
    /// read only under Read.
    template <typename Packed, typename Pack>
    std::shared_ptr<const Packed> WithBias(const std::string& layout, Pack pack) const {
        const std::vector<Operand> constants(layer_.inputs.begin() + 1, layer_.inputs.end());
        return store_.Get<Packed>(constants, layout + DescribeWindow() + DescribeScales(), [&] {
            // A quantized layer's biases depend on the sums of its weights.
            const std::shared_ptr<const void> reading = layer_.Input().IsQuantized() ? Read() : nullptr;
            return pack(Filter(layer_));
        });
    }

private:
    std::string DescribeWindow() const;
    std::string DescribeScales() const;

    const WeightStore& store_;
    const Layer& layer_;
};

} // namespace tenon::neon
