#include "delegate/NodeOptions.hpp"

#include <tenon/Dims.hpp>

#include <algorithm>
#include <array>
#include <cstring>
#include <map>

namespace tenon::tflite {
namespace {

/// Reads the members of one of the host's structs in their order. Its enumerations are ints.
class Members {
public:
    explicit Members(const void* start) : start_(static_cast<const std::byte*>(start)) {}

    template <typename T>
    T Next() {
        T value{};
        offset_ = RoundUp(offset_, alignof(T));
        std::memcpy(static_cast<void*>(&value), start_ + offset_, sizeof(T));
        offset_ += sizeof(T);
        return value;
    }

    template <typename... Fields>
    void Into(Fields&... fields) {
        (Take(fields), ...);
    }

private:
    void Take(int& field) { field = Next<int>(); }
    void Take(float& field) { field = Next<float>(); }
    void Take(bool& field) { field = Next<uint8_t>() != 0; }
    void Take(Activation& field) { field = static_cast<Activation>(Next<int>()); }

    void Take(Padding& field) {
        constexpr int kValid = 2;
        field = Next<int>() == kValid ? Padding::Valid : Padding::Same;
    }

    /// Room for 8 numbers, and then their count.
    void Take(std::vector<int>& field) {
        const auto numbers = Next<std::array<int, 8>>();
        field.assign(numbers.begin(), numbers.begin() + std::clamp(Next<int>(), 0, 8));
    }

    const std::byte* start_;
    size_t offset_ = 0;
};

void Fill(Members in, AddOptionsT& to) { in.Into(to.activation); }
void Fill(Members in, BatchMatMulOptionsT& to) { in.Into(to.adjoint_x, to.adjoint_y); }
void Fill(Members in, BidirectionalRnnOptionsT& to) { in.Into(to.time_major, to.activation, to.merges_outputs); }
void Fill(Members in, BilinearOptionsT& to) { in.Into(to.align_corners, to.half_pixel); }
void Fill(Members in, ConcatenationOptionsT& to) { in.Into(to.axis, to.activation); }
void Fill(Members in, CumsumOptionsT& to) { in.Into(to.exclusive, to.reverse); }
void Fill(Members in, DepthToSpaceOptionsT& to) { in.Into(to.block_size); }
void Fill(Members in, DivOptionsT& to) { in.Into(to.activation); }
void Fill(Members in, FakeQuantOptionsT& to) { in.Into(to.lowest, to.highest, to.bits, to.is_narrow); }
void Fill(Members in, GatherOptionsT& to) { in.Into(to.axis, to.batch_dims); }
void Fill(Members in, GeluOptionsT& to) { in.Into(to.approximate); }
void Fill(Members in, L2NormOptionsT& to) { in.Into(to.activation); }
void Fill(Members in, LeakyReluOptionsT& to) { in.Into(to.alpha); }
void Fill(Members in, LocalNormOptionsT& to) { in.Into(to.radius, to.bias, to.alpha, to.beta); }
void Fill(Members in, MulOptionsT& to) { in.Into(to.activation); }
void Fill(Members in, NearestOptionsT& to) { in.Into(to.align_corners, to.half_pixel); }
void Fill(Members in, OneHotOptionsT& to) { in.Into(to.axis); }
void Fill(Members in, ReducerOptionsT& to) { in.Into(to.keep_dims); }
void Fill(Members in, ReshapeOptionsT& to) { in.Into(to.new_shape); }
void Fill(Members in, ReverseSequenceOptionsT& to) { in.Into(to.time_axis, to.batch_axis); }
void Fill(Members in, RnnOptionsT& to) { in.Into(to.activation); }
void Fill(Members in, SequenceRnnOptionsT& to) { in.Into(to.time_major, to.activation); }
void Fill(Members in, SoftmaxOptionsT& to) { in.Into(to.beta); }
void Fill(Members in, SpaceToDepthOptionsT& to) { in.Into(to.block_size); }
void Fill(Members in, SqueezeOptionsT& to) { in.Into(to.squeeze_dims); }
void Fill(Members in, SubOptionsT& to) { in.Into(to.activation); }
void Fill(Members in, SvdfOptionsT& to) { in.Into(to.rank, to.activation); }
void Fill(Members in, TransposeConvOptionsT& to) { in.Into(to.padding, to.stride_w, to.stride_h, to.activation); }

void Fill(Members in, BidirectionalLstmOptionsT& to) {
    in.Into(to.activation, to.cell_clip, to.projection_clip, to.merges_outputs, to.time_major);
}

void Fill(Members in, BucketizeOptionsT& to) {
    const int count = in.Next<int>();
    const auto* boundaries = in.Next<const float*>();
    to.boundaries.assign(boundaries, boundaries + count);
}

void Fill(Members in, Conv2DOptionsT& to) {
    in.Into(to.padding, to.stride_w, to.stride_h, to.activation, to.dilation_w, to.dilation_h);
}

void Fill(Members in, Conv3DOptionsT& to) {
    in.Into(to.padding, to.stride_w, to.stride_h, to.stride_d);
    in.Into(to.dilation_w, to.dilation_h, to.dilation_d, to.activation);
}

void Fill(Members in, DepthwiseConv2DOptionsT& to) {
    int multiplier = 0;
    in.Into(to.padding, to.stride_w, to.stride_h, multiplier, to.activation, to.dilation_w, to.dilation_h);
}

void Fill(Members in, FullyConnectedOptionsT& to) {
    int format = 0;
    in.Into(to.activation, format, to.keep_num_dims);
    to.weights_format = static_cast<int8_t>(format);
}

void Fill(Members in, LstmOptionsT& to) {
    in.Into(to.activation, to.cell_clip, to.projection_clip);
    to.is_basic_kernel = in.Next<int>() != 0;
}

void Fill(Members in, MirrorPadOptionsT& to) {
    constexpr int kSymmetric = 2;
    to.is_symmetric = in.Next<int>() == kSymmetric;
}

void Fill(Members in, PackOptionsT& to) {
    int count = 0;
    in.Into(count, to.axis);
}

void Fill(Members in, Pool2DOptionsT& to) {
    in.Into(to.padding, to.stride_w, to.stride_h, to.filter_w, to.filter_h, to.activation);
}

void Fill(Members in, RandomOptionsT& to) {
    to.seed = in.Next<int>();
    to.seed2 = in.Next<int>();
}

void Fill(Members in, SequenceLstmOptionsT& to) {
    bool isAsymmetric = false;
    in.Into(to.activation, to.cell_clip, to.projection_clip, to.time_major, isAsymmetric, to.diagonal_recurrence);
}

void Fill(Members in, StridedSliceOptionsT& to) {
    in.Into(to.begin_mask, to.end_mask, to.ellipsis_mask, to.new_axis_mask, to.shrink_axis_mask, to.ends_are_offsets);
}

void Fill(Members in, UnpackOptionsT& to) {
    int count = 0;
    in.Into(count, to.axis);
}

template <typename Table>
OptionsUnion Translate(const void* parameters) {
    Table table;
    Fill(Members(parameters), table);
    OptionsUnion options;
    options.Set(std::move(table));
    return options;
}

// Without a row, an operator would silently get default options. The count has NONE, and the four tables of operators
// that the host keeps.
static_assert(std::extent_v<std::remove_reference_t<decltype(EnumValuesOptions())>> == 47,
              "the reader has a new table of options: add it here");

using Translator = OptionsUnion (*)(const void* parameters);

const std::map<std::string_view, Translator>& Translators() {
    static const std::map<std::string_view, Translator> translators = {
        {"ADD", Translate<AddOptionsT>},
        {"AVERAGE_POOL_2D", Translate<Pool2DOptionsT>},
        {"BATCH_MATMUL", Translate<BatchMatMulOptionsT>},
        {"BIDIRECTIONAL_SEQUENCE_LSTM", Translate<BidirectionalLstmOptionsT>},
        {"BIDIRECTIONAL_SEQUENCE_RNN", Translate<BidirectionalRnnOptionsT>},
        {"BUCKETIZE", Translate<BucketizeOptionsT>},
        {"CONCATENATION", Translate<ConcatenationOptionsT>},
        {"CONV_2D", Translate<Conv2DOptionsT>},
        {"CONV_3D", Translate<Conv3DOptionsT>},
        {"CONV_3D_TRANSPOSE", Translate<Conv3DOptionsT>},
        {"CUMSUM", Translate<CumsumOptionsT>},
        {"DEPTHWISE_CONV_2D", Translate<DepthwiseConv2DOptionsT>},
        {"DEPTH_TO_SPACE", Translate<DepthToSpaceOptionsT>},
        {"DIV", Translate<DivOptionsT>},
        {"FAKE_QUANT", Translate<FakeQuantOptionsT>},
        {"FULLY_CONNECTED", Translate<FullyConnectedOptionsT>},
        {"GATHER", Translate<GatherOptionsT>},
        {"GELU", Translate<GeluOptionsT>},
        {"L2_NORMALIZATION", Translate<L2NormOptionsT>},
        {"L2_POOL_2D", Translate<Pool2DOptionsT>},
        {"LEAKY_RELU", Translate<LeakyReluOptionsT>},
        {"LOCAL_RESPONSE_NORMALIZATION", Translate<LocalNormOptionsT>},
        {"LSTM", Translate<LstmOptionsT>},
        {"MAX_POOL_2D", Translate<Pool2DOptionsT>},
        {"MEAN", Translate<ReducerOptionsT>},
        {"MIRROR_PAD", Translate<MirrorPadOptionsT>},
        {"MUL", Translate<MulOptionsT>},
        {"MULTINOMIAL", Translate<RandomOptionsT>},
        {"ONE_HOT", Translate<OneHotOptionsT>},
        {"PACK", Translate<PackOptionsT>},
        {"RANDOM_STANDARD_NORMAL", Translate<RandomOptionsT>},
        {"RANDOM_UNIFORM", Translate<RandomOptionsT>},
        {"REDUCE_ALL", Translate<ReducerOptionsT>},
        {"REDUCE_ANY", Translate<ReducerOptionsT>},
        {"REDUCE_MAX", Translate<ReducerOptionsT>},
        {"REDUCE_MIN", Translate<ReducerOptionsT>},
        {"REDUCE_PROD", Translate<ReducerOptionsT>},
        {"RESHAPE", Translate<ReshapeOptionsT>},
        {"RESIZE_BILINEAR", Translate<BilinearOptionsT>},
        {"RESIZE_NEAREST_NEIGHBOR", Translate<NearestOptionsT>},
        {"REVERSE_SEQUENCE", Translate<ReverseSequenceOptionsT>},
        {"RNN", Translate<RnnOptionsT>},
        {"SOFTMAX", Translate<SoftmaxOptionsT>},
        {"SPACE_TO_DEPTH", Translate<SpaceToDepthOptionsT>},
        {"SQUEEZE", Translate<SqueezeOptionsT>},
        {"STRIDED_SLICE", Translate<StridedSliceOptionsT>},
        {"SUB", Translate<SubOptionsT>},
        {"SUM", Translate<ReducerOptionsT>},
        {"SVDF", Translate<SvdfOptionsT>},
        {"TRANSPOSE_CONV", Translate<TransposeConvOptionsT>},
        {"UNIDIRECTIONAL_SEQUENCE_LSTM", Translate<SequenceLstmOptionsT>},
        {"UNIDIRECTIONAL_SEQUENCE_RNN", Translate<SequenceRnnOptionsT>},
        {"UNPACK", Translate<UnpackOptionsT>},
    };
    return translators;
}

} // namespace
} // namespace tenon::tflite

tenon::tflite::OptionsUnion tenon::delegate::OptionsOf(std::string_view name, const void* parameters) {
    const auto translator = tflite::Translators().find(name);
    const bool hasOptions = parameters != nullptr && translator != tflite::Translators().end();
    return hasOptions ? translator->second(parameters) : tflite::OptionsUnion();
}
