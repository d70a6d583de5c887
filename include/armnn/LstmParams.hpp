#pragma once

#include "Tensor.hpp"

namespace armnn {

/// Points to an LSTM's weights, or to their infos. The descriptor says which are needed. With U units, I inputs and O
/// outputs (U without a projection):
///
///     InputTo...Weights      [U,I]      RecurrentTo...Weights    [U,O]      ProjectionWeights    [O,U]
///     CellTo...Weights       [U]        ...LayerNormWeights      [U]        ProjectionBias       [O], optional
///     the other biases       [U]
template <typename T>
struct LstmParamsOf {
    const T* m_InputToInputWeights = nullptr;
    const T* m_InputToForgetWeights = nullptr;
    const T* m_InputToCellWeights = nullptr;
    const T* m_InputToOutputWeights = nullptr;
    const T* m_RecurrentToInputWeights = nullptr;
    const T* m_RecurrentToForgetWeights = nullptr;
    const T* m_RecurrentToCellWeights = nullptr;
    const T* m_RecurrentToOutputWeights = nullptr;
    const T* m_CellToInputWeights = nullptr;
    const T* m_CellToForgetWeights = nullptr;
    const T* m_CellToOutputWeights = nullptr;
    const T* m_InputGateBias = nullptr;
    const T* m_ForgetGateBias = nullptr;
    const T* m_CellBias = nullptr;
    const T* m_OutputGateBias = nullptr;
    const T* m_ProjectionWeights = nullptr;
    const T* m_ProjectionBias = nullptr;
    const T* m_InputLayerNormWeights = nullptr;
    const T* m_ForgetLayerNormWeights = nullptr;
    const T* m_CellLayerNormWeights = nullptr;
    const T* m_OutputLayerNormWeights = nullptr;

    /// Throws InvalidArgumentException for null, and so does each getter.
    const T& Deref(const T* pointer) const {
        if (pointer == nullptr) {
            throw InvalidArgumentException("the LSTM parameter is not set");
        }
        return *pointer;
    }

    const T& GetInputToInputWeights() const { return Deref(m_InputToInputWeights); }
    const T& GetInputToForgetWeights() const { return Deref(m_InputToForgetWeights); }
    const T& GetInputToCellWeights() const { return Deref(m_InputToCellWeights); }
    const T& GetInputToOutputWeights() const { return Deref(m_InputToOutputWeights); }
    const T& GetRecurrentToInputWeights() const { return Deref(m_RecurrentToInputWeights); }
    const T& GetRecurrentToForgetWeights() const { return Deref(m_RecurrentToForgetWeights); }
    const T& GetRecurrentToCellWeights() const { return Deref(m_RecurrentToCellWeights); }
    const T& GetRecurrentToOutputWeights() const { return Deref(m_RecurrentToOutputWeights); }
    const T& GetCellToInputWeights() const { return Deref(m_CellToInputWeights); }
    const T& GetCellToForgetWeights() const { return Deref(m_CellToForgetWeights); }
    const T& GetCellToOutputWeights() const { return Deref(m_CellToOutputWeights); }
    const T& GetInputGateBias() const { return Deref(m_InputGateBias); }
    const T& GetForgetGateBias() const { return Deref(m_ForgetGateBias); }
    const T& GetCellBias() const { return Deref(m_CellBias); }
    const T& GetOutputGateBias() const { return Deref(m_OutputGateBias); }
    const T& GetProjectionWeights() const { return Deref(m_ProjectionWeights); }
    const T& GetProjectionBias() const { return Deref(m_ProjectionBias); }
    const T& GetInputLayerNormWeights() const { return Deref(m_InputLayerNormWeights); }
    const T& GetForgetLayerNormWeights() const { return Deref(m_ForgetLayerNormWeights); }
    const T& GetCellLayerNormWeights() const { return Deref(m_CellLayerNormWeights); }
    const T& GetOutputLayerNormWeights() const { return Deref(m_OutputLayerNormWeights); }
};

// Structs and not aliases, since programs declare them ahead. The tensors are copied when the layer is added.
struct LstmInputParams : LstmParamsOf<ConstTensor> {};
struct LstmInputParamsInfo : LstmParamsOf<TensorInfo> {};

/// A QuantizedLstm has the InputTo and RecurrentTo weights and the bias of each of its four gates.
struct QuantizedLstmInputParams : LstmInputParams {};
struct QuantizedLstmInputParamsInfo : LstmInputParamsInfo {};

} // namespace armnn
