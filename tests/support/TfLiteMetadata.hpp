#pragma once

#include "MetadataSchema_generated.h"
#include "TfLiteWriter.hpp"

namespace test {

inline void AddMetadataEntry(TfLiteWriter& writer, const std::string& name, std::vector<uint8_t> bytes) {
    tflite::MetadataEntryT& entry = *writer.model.metadata.emplace_back(std::make_unique<tflite::MetadataEntryT>());
    entry.name = name;
    entry.buffer = static_cast<uint32_t>(writer.model.buffers.size());
    writer.model.buffers.emplace_back(std::make_unique<tflite::BufferT>())->data = std::move(bytes);
}

inline void AddNotes(TfLiteWriter& writer, const tflite::meta::ModelNotesT& notes) {
    flatbuffers::FlatBufferBuilder builder;
    tflite::meta::FinishModelNotesBuffer(builder, tflite::meta::ModelNotes::Pack(builder, &notes));
    AddMetadataEntry(writer, "TFLITE_METADATA",
                     {builder.GetBufferPointer(), builder.GetBufferPointer() + builder.GetSize()});
}

/// Describes a model of one input, an image, and one output, whose labels are to be packed as labels.txt.
inline void DescribeClassifier(TfLiteWriter& writer, const std::vector<float>& mean,
                               const std::vector<float>& deviation,
                               tflite::meta::FileKind labelKind = tflite::meta::FileKind::AxisLabels) {
    namespace meta = tflite::meta;
    meta::ModelNotesT notes;
    notes.name = "Colours";
    notes.license = "MIT\x1b[2J";
    meta::SubgraphNotesT& subgraph = *notes.subgraphs.emplace_back(std::make_unique<meta::SubgraphNotesT>());

    meta::TensorNotesT& input = *subgraph.inputs.emplace_back(std::make_unique<meta::TensorNotesT>());
    input.name = "photo";
    input.content = std::make_unique<meta::ContentT>();
    input.content->properties.Set(meta::ImageT());
    meta::NormalizationT normalization;
    normalization.mean = mean;
    normalization.deviation = deviation;
    input.steps.emplace_back(std::make_unique<meta::StepT>())->options.Set(normalization);

    meta::TensorNotesT& output = *subgraph.outputs.emplace_back(std::make_unique<meta::TensorNotesT>());
    meta::PackedFileT& labels = *output.files.emplace_back(std::make_unique<meta::PackedFileT>());
    labels.name = "labels.txt";
    labels.kind = labelKind;
    AddNotes(writer, notes);
}

} // namespace test
