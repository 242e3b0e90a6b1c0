// The tensors of the LSTMs. Fields() lists them as the model orders them.
#pragma once

#include "armnn/Tensor.hpp"

namespace armnn {

struct LstmInputParams {
  const ConstTensor* m_InputToInputWeights = nullptr;
  const ConstTensor* m_InputToForgetWeights = nullptr;
  const ConstTensor* m_InputToCellWeights = nullptr;
  const ConstTensor* m_InputToOutputWeights = nullptr;
  const ConstTensor* m_RecurrentToInputWeights = nullptr;
  const ConstTensor* m_RecurrentToForgetWeights = nullptr;
  const ConstTensor* m_RecurrentToCellWeights = nullptr;
  const ConstTensor* m_RecurrentToOutputWeights = nullptr;
  const ConstTensor* m_CellToInputWeights = nullptr;
  const ConstTensor* m_CellToForgetWeights = nullptr;
  const ConstTensor* m_CellToOutputWeights = nullptr;
  const ConstTensor* m_InputGateBias = nullptr;
  const ConstTensor* m_ForgetGateBias = nullptr;
  const ConstTensor* m_CellBias = nullptr;
  const ConstTensor* m_OutputGateBias = nullptr;
  const ConstTensor* m_ProjectionWeights = nullptr;
  const ConstTensor* m_ProjectionBias = nullptr;
  const ConstTensor* m_InputLayerNormWeights = nullptr;
  const ConstTensor* m_ForgetLayerNormWeights = nullptr;
  const ConstTensor* m_CellLayerNormWeights = nullptr;
  const ConstTensor* m_OutputLayerNormWeights = nullptr;

  auto Fields(auto visit) {
    return visit(m_InputToInputWeights, m_InputToForgetWeights, m_InputToCellWeights, m_InputToOutputWeights,
                 m_RecurrentToInputWeights, m_RecurrentToForgetWeights, m_RecurrentToCellWeights,
                 m_RecurrentToOutputWeights, m_CellToInputWeights, m_CellToForgetWeights, m_CellToOutputWeights,
                 m_InputGateBias, m_ForgetGateBias, m_CellBias, m_OutputGateBias, m_ProjectionWeights, m_ProjectionBias,
                 m_InputLayerNormWeights, m_ForgetLayerNormWeights, m_CellLayerNormWeights, m_OutputLayerNormWeights);
  }
};

struct QuantizedLstmInputParams {
  const ConstTensor* m_InputToInputWeights = nullptr;
  const ConstTensor* m_InputToForgetWeights = nullptr;
  const ConstTensor* m_InputToCellWeights = nullptr;
  const ConstTensor* m_InputToOutputWeights = nullptr;
  const ConstTensor* m_RecurrentToInputWeights = nullptr;
  const ConstTensor* m_RecurrentToForgetWeights = nullptr;
  const ConstTensor* m_RecurrentToCellWeights = nullptr;
  const ConstTensor* m_RecurrentToOutputWeights = nullptr;
  const ConstTensor* m_InputGateBias = nullptr;
  const ConstTensor* m_ForgetGateBias = nullptr;
  const ConstTensor* m_CellBias = nullptr;
  const ConstTensor* m_OutputGateBias = nullptr;

  auto Fields(auto visit) {
    return visit(m_InputToInputWeights, m_InputToForgetWeights, m_InputToCellWeights, m_InputToOutputWeights,
                 m_RecurrentToInputWeights, m_RecurrentToForgetWeights, m_RecurrentToCellWeights,
                 m_RecurrentToOutputWeights, m_InputGateBias, m_ForgetGateBias, m_CellBias, m_OutputGateBias);
  }
};

}  // namespace armnn
