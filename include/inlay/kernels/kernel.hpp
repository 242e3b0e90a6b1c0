// The contract between a kernel and whoever runs it.
//
//   template <class Backend> struct Kernel<MyLayer, Backend> {
//     struct Params { ... };                                      // trivially copyable, with no pointers
//     static Status pack(const MyLayer&, Packing&);               // optional; once per network
//     static Status configure(const MyLayer&, Setup&, Params&);   // once per set of input shapes; all checks go here
//     static void run(const Params&, const Operands&);            // no allocation; may return a Fault instead
//   };
//
// A node whose outputs are all empty is neither configured nor run, unless its layer is data_dependent.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "inlay/core/executor.hpp"
#include "inlay/core/layer.hpp"
#include "inlay/core/memory.hpp"
#include "inlay/kernels/common/row_band.hpp"
#include "inlay/kernels/packed_layout.hpp"
#include "inlay/target/targets.hpp"

namespace inlay {

template <class Layer, class Backend>
struct Kernel;

/// An error that only the data reveals. `pattern` has up to two "{}", for `found` and `expected`; null means success.
struct [[nodiscard]] Fault {
  const char* pattern = nullptr;
  std::int64_t found = 0;
  std::int64_t expected = 0;

  explicit operator bool() const { return pattern != nullptr; }
};

namespace detail {

/// What the runtime gives the kernel that is running.
class DynamicOutputs {
 public:
  virtual Fault allocate(std::size_t output, const Shape& shape, void*& data) = 0;
  /// Carries a full error through a Fault.
  virtual Fault raise(Status status) = 0;

 protected:
  ~DynamicOutputs() = default;
};

/// A block of memory that a kernel fills before any run.
class KernelData {
 public:
  KernelData(Buffer& buffer, const Allocator& allocator, std::uint64_t limit = ~std::uint64_t{0})
      : buffer_(buffer), allocator_(allocator), limit_(limit) {}

  template <class T>
  Result<T*> allocate(std::size_t count) {
    INLAY_TRY(reserve(count, sizeof(T)));
    return reinterpret_cast<T*>(buffer_.data());
  }

  [[nodiscard]] const Buffer& buffer() const { return buffer_; }

 private:
  [[gnu::cold, gnu::noinline]] Status reserve(std::size_t count, std::size_t size) {
    if (count > std::min<std::uint64_t>(limit_, SIZE_MAX) / size) {
      return over_limit("its kernel's data exceeds the memory limit of {} bytes", limit_);
    }
    return buffer_.reserve(count * size, allocator_);
  }

  Buffer& buffer_;
  const Allocator& allocator_;
  std::uint64_t limit_;
};

inline Status require_type(const Inputs& in, std::size_t i, DType type) {
  return in.type(i) == type ? Status() : unsupported("type {} is not supported here", in.type(i));
}

using KeptObject = std::shared_ptr<void>;

/// What the plan decided for one step, which the kernel could not know when it was configured.
struct StepChoices {
  LevelIndex level = 0;
  /// The elements from one row of output 0 to the next, where it lies inside a wider tensor. Otherwise 0.
  std::size_t output_pitch = 0;

  [[nodiscard]] std::size_t pitch_or(std::size_t output_row) const {
    return output_pitch != 0 ? output_pitch : output_row;
  }
};

/// What a kernel asks of the planner, and what it offers.
struct KernelNeeds {
  const char* name = "plain";
  std::size_t shared_scratch = 0;
  std::size_t worker_scratch = 0;
  /// Bit i: output 0 may take the place of input i.
  std::uint32_t in_place = 0;
  /// If not 0: output 0 is rows of so many elements, and run() honours StepChoices::output_pitch.
  std::size_t output_row = 0;
  /// If it has images, the kernel has run_rows(const Params&, const RowBand&, const Operands&). Its window slides over
  /// input 0, and input 3, if any, has the output's shape.
  RowWindow rows{};
  /// If not 0: a tensor is joined from parts, or split into them, in so many rows; parts in their place are skipped.
  std::size_t joined_rows = 0;
  std::size_t split_rows = 0;
  /// The rest serve generated models: whether these shapes and parameters rule out the Fault that run() could return,
  bool never_faults = false;
  /// all scratch of one worker, with its end not rounded,
  std::size_t exact_scratch = 0;
  /// and the least distance by which output 0 may start before input 0.
  std::size_t overlap_lead = ~std::size_t{0};
};

}  // namespace detail

/// pack() sees the constants as known(). Other shapes may be dynamic or unranked, so a layer whose kernel packs
/// should be takes_unranked: its shape rule has then checked the weights whatever the input.
class Packing : public Inputs {
 public:
  Packing(std::span<const detail::Operand> operands, detail::KernelData packed, const detail::Target& target,
          bool winograd = false, detail::PackedStore* store = nullptr)
      : Inputs(operands), packed_(packed), target_(target), winograd_(winograd), store_(store) {}

  /// One block, which every run then finds in Operands::packed.
  template <class T>
  Result<T*> allocate(std::size_t count) {
    return packed_.allocate<T>(count);
  }

  /// Promises that configure() and run() never read the elements of input i, so that they can be freed.
  void consume(std::size_t i) { consumed_ |= 1U << i; }
  [[nodiscard]] std::uint32_t consumed() const { return consumed_; }

  /// Tells configure() which of the kernel's layouts was packed.
  void set_variant(std::uint32_t variant) { variant_ = variant; }
  [[nodiscard]] std::uint32_t variant() const { return variant_; }

  /// NetworkOptions::winograd.
  [[nodiscard]] bool winograd() const { return winograd_; }

  [[nodiscard]] const detail::Target& target() const { return target_; }

  /// In place of allocate() and consume(), for the library's kernels: fill(bytes) is called unless the bytes exist
  /// already.
  template <class Fill>
  Status pack_as(const detail::PackedLayout& layout, const Fill& fill) {
    INLAY_TRY_ASSIGN(std::byte* const empty, adopt(layout));
    if (empty != nullptr) {
      fill(empty);
    }
    return {};
  }

  [[nodiscard]] detail::PackedWeights result() const {
    const bool own = borrowed_ == nullptr;
    return {own ? packed_.buffer().data() : borrowed_, own ? packed_.buffer().size() : layout_.bytes, layout_,
            variant_};
  }

 private:
  [[gnu::cold, gnu::noinline]] Result<std::byte*> adopt(const detail::PackedLayout& layout) {
    layout_ = layout;
    consumed_ |= layout.sources;
    borrowed_ = store_ != nullptr ? store_->find(layout) : nullptr;
    return borrowed_ != nullptr ? Result<std::byte*>(nullptr) : allocate<std::byte>(layout.bytes);
  }

  detail::KernelData packed_;
  const detail::Target& target_;
  bool winograd_;
  detail::PackedStore* store_;
  detail::PackedLayout layout_;
  const std::byte* borrowed_ = nullptr;
  std::uint32_t variant_ = 0;
  std::uint32_t consumed_ = 0;
};

/// configure() sees static shapes, and the elements of the layer's shape_inputs.
class Setup : public Inputs {
 public:
  Setup(std::span<const detail::Operand> operands, std::span<const TensorInfo> outputs,
        const detail::PackedWeights& packed, detail::KernelData table, const detail::Target& target,
        detail::KeptObject* kept = nullptr)
      : Inputs(operands), outputs_(outputs), packed_(packed), table_(table), target_(target), kept_(kept) {}

  [[nodiscard]] std::size_t output_count() const { return outputs_.size(); }
  [[nodiscard]] const TensorInfo& output(std::size_t i = 0) const { return outputs_[i]; }

  /// What pack() allocated, or null.
  template <class T = void>
  [[nodiscard]] const T* packed() const {
    return reinterpret_cast<const T*>(packed_.data);
  }

  /// What pack() gave to set_variant(), or 0.
  [[nodiscard]] std::uint32_t variant() const { return packed_.variant; }

  /// One block for parameters whose size depends on the shapes. Runs find it in Operands::table.
  template <class T>
  Result<T*> allocate_table(std::size_t count) {
    return table_.allocate<T>(count);
  }

  /// Uninitialised bytes that are the kernel's for the length of a run: some shared, and some for each worker.
  void request_scratch(std::size_t shared, std::size_t per_worker = 0) {
    needs_.shared_scratch = detail::round_up(shared, buffer_alignment);
    needs_.worker_scratch = detail::round_up(per_worker, buffer_alignment);
    needs_.exact_scratch = per_worker != 0 ? needs_.shared_scratch + per_worker : shared;
  }

  /// Says that run(), on one thread, is right even if output 0 overlaps input 0, provided that the output starts at
  /// least `lead` bytes before the input.
  void allow_overlap(std::size_t lead) { needs_.overlap_lead = lead; }

  /// Says that run() is right even if output 0 and input i are the same memory. It happens only for equal byte sizes.
  void allow_in_place(std::size_t i) { needs_.in_place |= 1U << i; }

  /// Names the code path, for profiles and tests.
  void name_kernel(const char* name) { needs_.name = name; }

  /// For kernels that exist in float32 only. A model's float16 never gets this far: graphs widen it first.
  Status require_float32(std::size_t i = 0) const { return detail::require_type(*this, i, DType::Float32); }

  [[nodiscard]] const detail::Target& target() const { return target_; }
  /// For an object with a destructor. It lasts from one configuration to the next, and dies with the context.
  [[nodiscard]] detail::KeptObject& kept() const { return *kept_; }
  [[nodiscard]] const detail::PackedLayout& layout() const { return packed_.layout; }
  [[nodiscard]] const detail::KernelNeeds& needs() const { return needs_; }
  detail::KernelNeeds& needs() { return needs_; }

 private:
  std::span<const TensorInfo> outputs_;
  const detail::PackedWeights& packed_;
  detail::KernelData table_;
  const detail::Target& target_;
  detail::KeptObject* kept_;
  detail::KernelNeeds needs_;
};

/// The memory of one run. Tensors are aligned to their element only, and nothing past their end may be touched.
struct Operands {
  /// One per input of the node, and null past those, up to the layer's most. Null too for an input that is left out.
  const void* const* inputs = nullptr;
  void* const* outputs = nullptr;
  const void* packed_data = nullptr;
  const void* table_data = nullptr;
  std::byte* shared_scratch = nullptr;
  std::byte* first_worker_scratch = nullptr;
  std::size_t worker_scratch_bytes = 0;
  Executor* executor = nullptr;
  detail::DynamicOutputs* dynamic_outputs = nullptr;
  detail::StepChoices chosen{};

  template <class T = void>
  [[nodiscard]] const T* input(std::size_t i) const {
    return static_cast<const T*>(inputs[i]);
  }
  template <class T = void>
  [[nodiscard]] T* output(std::size_t i = 0) const {
    return static_cast<T*>(outputs[i]);
  }
  template <class T>
  [[nodiscard]] const T* packed() const {
    return static_cast<const T*>(packed_data);
  }
  template <class T>
  [[nodiscard]] const T* table() const {
    return static_cast<const T*>(table_data);
  }
  template <class T>
  [[nodiscard]] T* scratch() const {
    return reinterpret_cast<T*>(shared_scratch);
  }
  template <class T>
  [[nodiscard]] T* worker_scratch(std::size_t worker) const {
    return reinterpret_cast<T*>(first_worker_scratch + worker * worker_scratch_bytes);
  }

  /// For data_dependent layers, in place of output(): gives output i its shape and its memory.
  Fault allocate_output(std::size_t i, const Shape& shape, void*& data) const {
    return dynamic_outputs->allocate(i, shape, data);
  }

  /// Calls work(index, worker) for each index below `count`, on several threads if `cost`, roughly the multiply-adds
  /// of all the calls, repays waking them. Split work by shape alone, so that results do not vary with the threads.
  template <class Work>
  void parallel(std::size_t count, std::uint64_t cost, const Work& work) const {
    dispatch(count, cost, &work, &call<Work>);
  }

  [[nodiscard]] std::size_t workers() const { return executor != nullptr ? executor->workers() : 1; }

 private:
  template <class Work>
  static void call(const void* work, std::size_t index, std::size_t worker) {
    (*static_cast<const Work*>(work))(index, worker);
  }

  [[gnu::noinline]] void dispatch(std::size_t count, std::uint64_t cost, const void* work, Executor::Task task) const {
    constexpr std::uint64_t worth_a_fork = 200'000;
    if (executor != nullptr && count > 1 && cost >= worth_a_fork) {
      executor->run(count, task, work);
      return;
    }
    for (std::size_t index = 0; index < count; ++index) {
      task(work, index, 0);
    }
  }
};

}  // namespace inlay
