// Every layer's descriptor. Those of Concat and Splitter are here, and the plain structs in detail/.
#pragma once

#include <iterator>

#include "armnn/detail/math_descriptors.hpp"
#include "armnn/detail/movement_descriptors.hpp"
#include "armnn/detail/spatial_descriptors.hpp"

namespace armnn {

class OriginsDescriptor : public BaseDescriptor {
 public:
  OriginsDescriptor() = default;
  OriginsDescriptor(std::uint32_t views, std::uint32_t rank = 4)
      : views_(views), rank_(rank), origins_(std::size_t{views} * rank) {}

  [[nodiscard]] std::uint32_t GetNumViews() const { return views_; }
  [[nodiscard]] std::uint32_t GetNumDimensions() const { return rank_; }
  [[nodiscard]] const std::uint32_t* GetViewOrigin(std::uint32_t view) const { return Row(origins_, view); }
  Status SetViewOriginCoord(std::uint32_t view, std::uint32_t axis, std::uint32_t value) {
    return Set(origins_, view, axis, value);
  }
  [[nodiscard]] unsigned int GetConcatAxis() const { return axis_; }
  void SetConcatAxis(unsigned int axis) { axis_ = axis; }

  auto Fields(auto visit) { return visit(axis_, views_, rank_, origins_); }

 private:
  friend class ViewsDescriptor;

  [[nodiscard]] const std::uint32_t* Row(const std::vector<std::uint32_t>& rows, std::uint32_t view) const {
    detail::Require((view + std::uint64_t{1}) * rank_ <= rows.size(), "there is no view {}", view);
    return rows.data() + std::size_t{view} * rank_;
  }

  Status Set(std::vector<std::uint32_t>& rows, std::uint32_t view, std::uint32_t axis, std::uint32_t value) const {
    if (view >= views_ || axis >= rank_) {
      return Status::Failure;
    }
    rows.at(std::size_t{view} * rank_ + axis) = value;
    return Status::Success;
  }

  std::uint32_t axis_ = 1;
  std::uint32_t views_ = 0;
  std::uint32_t rank_ = 0;
  std::vector<std::uint32_t> origins_;
};

class ViewsDescriptor : public BaseDescriptor {
 public:
  ViewsDescriptor() = default;
  ViewsDescriptor(std::uint32_t views, std::uint32_t rank = 4) : origins_(views, rank), sizes_(origins_.origins_) {}

  [[nodiscard]] const OriginsDescriptor& GetOrigins() const { return origins_; }
  [[nodiscard]] std::uint32_t GetNumViews() const { return origins_.GetNumViews(); }
  [[nodiscard]] std::uint32_t GetNumDimensions() const { return origins_.GetNumDimensions(); }
  [[nodiscard]] const std::uint32_t* GetViewOrigin(std::uint32_t view) const { return origins_.GetViewOrigin(view); }
  [[nodiscard]] const std::uint32_t* GetViewSizes(std::uint32_t view) const { return origins_.Row(sizes_, view); }
  Status SetViewOriginCoord(std::uint32_t view, std::uint32_t axis, std::uint32_t value) {
    return origins_.SetViewOriginCoord(view, axis, value);
  }
  Status SetViewSize(std::uint32_t view, std::uint32_t axis, std::uint32_t value) {
    return origins_.Set(sizes_, view, axis, value);
  }
  [[nodiscard]] bool HasAxis() const { return has_axis_; }
  [[nodiscard]] std::int32_t GetAxis() const { return axis_; }
  void SetAxis(std::int32_t axis) {
    axis_ = axis;
    has_axis_ = true;
  }

  auto Fields(auto visit) {
    return origins_.Fields([&](auto&... first) { return visit(first..., sizes_, has_axis_, axis_); });
  }

 private:
  OriginsDescriptor origins_;
  std::vector<std::uint32_t> sizes_;
  bool has_axis_ = false;
  std::int32_t axis_ = 0;
};

using ConcatDescriptor = OriginsDescriptor;
using MergerDescriptor = OriginsDescriptor;
using SplitterDescriptor = ViewsDescriptor;

/// For TensorShapes that are laid end to end along `axis`.
template <class Iterator>
OriginsDescriptor CreateDescriptorForConcatenation(Iterator first, Iterator last, unsigned int axis) {
  const auto views = static_cast<std::uint32_t>(std::distance(first, last));
  detail::Require(views >= 2 && axis < first->GetNumDimensions(),
                  "concatenation needs two shapes or more with an axis {}", axis);
  OriginsDescriptor descriptor(views, first->GetNumDimensions());
  descriptor.SetConcatAxis(axis);
  TensorShape expected = *first;
  for (std::uint32_t view = 0, origin = 0; view < views; ++view, origin += expected[axis], ++first) {
    expected[axis] = (*first)[axis];
    detail::Require(*first == expected, "shape {} of a concatenation differs from the first off axis {}", view, axis);
    descriptor.SetViewOriginCoord(view, axis, origin);
  }
  return descriptor;
}

}  // namespace armnn
