// The names of Arm NN's backends.
#pragma once

#include <array>
#include <ostream>
#include <string>
#include <unordered_set>
#include <vector>

namespace armnn {

enum class Compute : unsigned char { Undefined, CpuRef, CpuAcc, GpuAcc };

constexpr const char* GetComputeDeviceAsCString(Compute compute) {
  return std::array{"Unknown", "CpuRef", "CpuAcc", "GpuAcc"}.at(static_cast<std::size_t>(compute));
}

constexpr Compute ParseComputeDevice(std::string_view name) {
  for (const Compute compute : {Compute::CpuRef, Compute::CpuAcc, Compute::GpuAcc}) {
    if (name == GetComputeDeviceAsCString(compute)) {
      return compute;
    }
  }
  return Compute::Undefined;
}

inline std::ostream& operator<<(std::ostream& stream, Compute compute) {
  return stream << GetComputeDeviceAsCString(compute);
}

class BackendId {
 public:
  BackendId(Compute compute = Compute::Undefined) : name_(GetComputeDeviceAsCString(compute)) {}
  BackendId(std::string name) : name_(std::move(name)) {}
  BackendId(const char* name) : name_(name) {}

  operator std::string() const { return name_; }
  [[nodiscard]] const std::string& Get() const { return name_; }
  [[nodiscard]] bool IsCpuRef() const { return *this == Compute::CpuRef; }
  [[nodiscard]] bool IsCpuAcc() const { return *this == Compute::CpuAcc; }
  [[nodiscard]] bool IsGpuAcc() const { return *this == Compute::GpuAcc; }
  [[nodiscard]] bool IsEmpty() const { return name_.empty(); }
  [[nodiscard]] bool IsUndefined() const { return *this == Compute::Undefined; }
  bool operator==(const BackendId& other) const { return name_ == other.name_; }
  bool operator<(const BackendId& other) const { return name_ < other.name_; }

 private:
  std::string name_;
};

inline std::ostream& operator<<(std::ostream& stream, const BackendId& id) { return stream << id.Get(); }

}  // namespace armnn

template <>
struct std::hash<armnn::BackendId> {
  std::size_t operator()(const armnn::BackendId& id) const { return std::hash<std::string>()(id.Get()); }
};

namespace armnn {

using BackendIdVector = std::vector<BackendId>;
using BackendIdSet = std::unordered_set<BackendId>;

}  // namespace armnn
