#pragma once

#include "ops/FlowBuilder.hpp"

namespace tenon::tflite {

/// What a model's resource variables hold, at one place in its graph.
class Resources {
public:
    size_t Count() const { return contents_.size(); }
    const std::map<std::string, Operand>& ByName() const { return contents_; }

    Operand Read(const std::string& name) const;

    /// A variable keeps the type that it is first given.
    void Assign(Builder& b, const std::string& name, const Operand& value);

    /// In the order of their names.
    OperandList Contents() const;

    /// Moves new contents from the end of a list.
    void TakeContents(OperandList& list);

private:
    std::map<std::string, Operand> contents_;
};

/// The same stored values with another scale and offset.
Operand Reinterpreted(Builder& b, const Operand& x, const TensorInfo& type);

} // namespace tenon::tflite
