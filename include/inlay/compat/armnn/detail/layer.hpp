// A layer of an INetwork, and its slots.
#pragma once

#include <atomic>
#include <deque>

#include "armnn/BackendId.hpp"
#include "armnn/IStrategy.hpp"
#include "armnn/detail/layer_table.hpp"
#include "inlay/formats/armnn/importer.hpp"

namespace armnn {

class IOutputSlot;

namespace detail {

class LayerList;

inline LayerGuid NextGuid() {
  static constinit std::atomic<std::uintptr_t> last = 0;
  return ++last;
}

class Slot {
 public:
  Slot(IConnectableLayer& owner, unsigned int index) : owner_(owner), index_(index) {}
  Slot(const Slot&) = delete;
  Slot& operator=(const Slot&) = delete;

  IConnectableLayer& GetOwningIConnectableLayer() { return owner_; }
  [[nodiscard]] const IConnectableLayer& GetOwningIConnectableLayer() const { return owner_; }
  void SetTensorInfo(const TensorInfo& info) {
    info_ = info;
    info_set_ = true;
  }

 protected:
  IConnectableLayer& owner_;
  unsigned int index_;
  TensorInfo info_;
  bool info_set_ = false;
};

}  // namespace detail

/// Setting its tensor info makes the layer read its input under another shape.
class IInputSlot : public detail::Slot {
 public:
  using Slot::Slot;

  IOutputSlot* GetConnection() { return source_; }
  [[nodiscard]] const IOutputSlot* GetConnection() const { return source_; }
  [[nodiscard]] unsigned int GetSlotIndex() const { return index_; }
  [[nodiscard]] bool IsTensorInfoOverridden() const { return info_set_; }
  [[nodiscard]] bool IsTensorInfoSet() const;
  [[nodiscard]] const TensorInfo& GetTensorInfo() const;

 private:
  friend class IOutputSlot;

  IOutputSlot* source_ = nullptr;
};

class IOutputSlot : public detail::Slot {
 public:
  using Slot::Slot;

  [[nodiscard]] unsigned int GetNumConnections() const { return static_cast<unsigned int>(targets_.size()); }
  IInputSlot* GetConnection(unsigned int index) { return Target(index); }
  [[nodiscard]] const IInputSlot* GetConnection(unsigned int index) const { return Target(index); }
  [[nodiscard]] bool IsTensorInfoSet() const { return info_set_; }
  [[nodiscard]] const TensorInfo& GetTensorInfo() const { return info_; }
  [[nodiscard]] unsigned int CalculateIndexOnOwner() const { return index_; }
  [[nodiscard]] LayerGuid GetOwningLayerGuid() const;

  /// Returns the connection's index.
  int Connect(IInputSlot& target) {
    detail::Require(target.source_ == nullptr, "input slot {} is connected already", target.GetSlotIndex());
    target.source_ = this;
    targets_.push_back(&target);
    return static_cast<int>(targets_.size()) - 1;
  }

  void Disconnect(IInputSlot& target) {
    if (std::erase(targets_, &target) != 0) {
      target.source_ = nullptr;
    }
  }

 private:
  [[nodiscard]] IInputSlot* Target(unsigned int index) const {
    detail::Require(index < targets_.size(), "the slot has no connection {}", index);
    return targets_[index];
  }

  std::vector<IInputSlot*> targets_;
};

inline bool IInputSlot::IsTensorInfoSet() const {
  return info_set_ || (source_ != nullptr && source_->IsTensorInfoSet());
}
inline const TensorInfo& IInputSlot::GetTensorInfo() const {
  return info_set_ || source_ == nullptr ? info_ : source_->GetTensorInfo();
}

class IConnectableLayer {
 public:
  /// The record's inputs and outputs give only the number of slots.
  IConnectableLayer(detail::file::Layer record, std::shared_ptr<const BaseDescriptor> descriptor)
      : record_(std::move(record)), descriptor_(std::move(descriptor)) {
    for (unsigned int i = 0; i < record_.inputs.size(); ++i) {
      inputs_.emplace_back(*this, i);
    }
    for (unsigned int i = 0; i < record_.outputs.size(); ++i) {
      outputs_.emplace_back(*this, i);
    }
  }

  [[nodiscard]] const char* GetName() const { return record_.name.c_str(); }
  [[nodiscard]] LayerGuid GetGuid() const { return guid_; }
  [[nodiscard]] LayerType GetType() const { return detail::RowOf(record_.kind).type; }
  [[nodiscard]] const BaseDescriptor& GetParameters() const { return *descriptor_; }
  [[nodiscard]] unsigned int GetNumInputSlots() const { return static_cast<unsigned int>(inputs_.size()); }
  [[nodiscard]] unsigned int GetNumOutputSlots() const { return static_cast<unsigned int>(outputs_.size()); }
  IInputSlot& GetInputSlot(unsigned int index) { return inputs_[Checked(index, inputs_.size())]; }
  [[nodiscard]] const IInputSlot& GetInputSlot(unsigned int index) const {
    return inputs_[Checked(index, inputs_.size())];
  }
  IOutputSlot& GetOutputSlot(unsigned int index) { return outputs_[Checked(index, outputs_.size())]; }
  [[nodiscard]] const IOutputSlot& GetOutputSlot(unsigned int index) const {
    return outputs_[Checked(index, outputs_.size())];
  }

  /// One backend runs the whole network, so a hint has no effect.
  void BackendSelectionHint(const Optional<BackendId>& /*backend*/) {}

  /// The shapes of weights that are inside the layer may follow those of its inputs, and are not read.
  [[nodiscard]] std::vector<TensorShape> InferOutputShapes(const std::vector<TensorShape>& shapes) const {
    namespace file = detail::file;
    if (record_.kind == file::Kind::Input || record_.kind == file::Kind::Output || record_.kind == file::Kind::Fill) {
      return shapes;
    }
    detail::Require<LayerValidationException>(shapes.size() >= inputs_.size(), "{} needs {} input shapes", record_,
                                              inputs_.size());
    if (record_.kind == file::Kind::TransposeConvolution2d) {
      if (const auto& d = static_cast<const TransposeConvolution2dDescriptor&>(*descriptor_); d.m_OutputShapeEnabled) {
        return {TensorShape(static_cast<unsigned int>(d.m_OutputShape.size()), d.m_OutputShape.data())};
      }
    }
    std::vector<inlay::Shape> given;
    std::transform(shapes.begin(), shapes.end(), std::back_inserter(given),
                   [](const TensorShape& shape) { return detail::ToModel(shape); });
    std::vector<TensorShape> results;
    for (const inlay::Shape& shape : detail::Unwrap<LayerValidationException>(file::output_shapes(record_, given))) {
      results.push_back(detail::FromModel(shape));
    }
    return results;
  }

  void ExecuteStrategy(IStrategy& strategy) const {
    std::vector<ConstTensor> tensors = Tensors();
    std::erase_if(tensors, [](const ConstTensor& tensor) { return tensor.GetMemoryArea() == nullptr; });
    strategy.ExecuteStrategy(this, *descriptor_, tensors, GetName(), record_.binding_id);
  }

  void Accept(ILayerVisitor& visitor) const {
    std::vector<ConstTensor> tensors = Tensors();
    // This visitor expects weights in the layer, and knows no peepholes in a QuantizedLstm.
    for (std::size_t i = 1; record_.has_weight_inputs() && i < inputs_.size() && i <= tensors.size(); ++i) {
      const IOutputSlot* source = inputs_[i].GetConnection();
      if (source != nullptr && source->GetOwningIConnectableLayer().GetType() == LayerType::Constant) {
        tensors[i - 1] = source->GetOwningIConnectableLayer().Tensors()[0];
      }
    }
    if (record_.kind == detail::file::Kind::QuantizedLstm) {
      tensors.erase(tensors.begin() + detail::file::LstmTensor::Peepholes,
                    tensors.begin() + detail::file::LstmTensor::Biases);
    }
    detail::RowOf(record_.kind).visit(visitor, {this, record_, *descriptor_, tensors});
  }

 private:
  friend class detail::LayerList;

  [[nodiscard]] std::size_t Checked(unsigned int index, std::size_t count) const {
    detail::Require(index < count, "{} has no such slot {}", record_, index);
    return index;
  }

  /// One that is absent has no memory.
  [[nodiscard]] std::vector<ConstTensor> Tensors() const {
    std::vector<ConstTensor> tensors(record_.constants.size());
    std::transform(record_.constants.begin(), record_.constants.end(), tensors.begin(),
                   [](const auto& constant) { return detail::FromModel(constant); });
    return tensors;
  }

  detail::file::Layer record_;
  std::shared_ptr<const BaseDescriptor> descriptor_;
  LayerGuid guid_ = detail::NextGuid();
  std::deque<IInputSlot> inputs_;
  std::deque<IOutputSlot> outputs_;
};

inline LayerGuid IOutputSlot::GetOwningLayerGuid() const { return owner_.GetGuid(); }

}  // namespace armnn
