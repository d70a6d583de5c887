#pragma once

#include "formats/import/ModelBytes.hpp"
#include "formats/import/ModelSource.hpp"

namespace tenon {

bool IsTfLite(const ModelBytes& bytes);

/// One of a model's signatures, as in ModelOptions. Its graphs are valid and in running order, with shapes inferred
/// from those of the inputs. Custom operators become StandIn layers, and so do unsupported builtin ones if
/// `standInForUnsupported`. Throws ParseException.
ModelSource OpenTfLite(const ModelBytes& bytes, bool standInForUnsupported = false, const std::string& signature = {});

/// The names of those that it reads, sorted.
std::vector<std::string> TfLiteOperators();

} // namespace tenon
