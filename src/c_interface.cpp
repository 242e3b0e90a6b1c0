// The functions of inlay.h.
#include <atomic>
#include <cstdio>
#include <new>

#include "inlay/compiled.hpp"
#include "inlay/core/convert.hpp"
#include "inlay/inlay.h"
#include "inlay/runtime/thread_pool.hpp"
#include "inlay/runtime/weight_cache.hpp"

// NOLINTBEGIN(readability-identifier-naming): the names are C's
struct inlay_options {
  inlay::NetworkOptions network{};
  std::size_t threads = 1;
  std::optional<inlay::WeightCache> weight_cache{};
};

struct inlay_network {
  /// Before the context, which must not outlive it.
  std::shared_ptr<inlay::ThreadPool> pool;
  inlay::Context context;
  std::atomic<bool> cancelled{false};
};
// NOLINTEND(readability-identifier-naming)

namespace inlay::detail::c_interface {
namespace {

static_assert(INLAY_MAX_RANK == max_rank && INLAY_BFLOAT16 == static_cast<int>(DType::BFloat16));

/// It has a fixed size, so that reporting a lack of memory needs none.
thread_local std::array<char, 1024> last_message{};

inlay_status report(inlay_status status, const char* message) {
  std::snprintf(last_message.data(), last_message.size(), "%s", message);
  return status;
}

inlay_status report(const Error& error) {
  // By ErrorCode. CpuAny has every layer, so one that its list lacks is unsupported.
  constexpr std::array statuses{INLAY_MALFORMED,      INLAY_UNSUPPORTED, INLAY_UNSUPPORTED, INLAY_OVER_LIMIT,
                                INLAY_WRONG_ARGUMENT, INLAY_DEVICE,      INLAY_IO,          INLAY_CANCELLED};
  return report(statuses[static_cast<std::size_t>(error.code())], error.what());
}

/// Runs `work`, which returns a Status, unless one of the pointers is null.
template <class Work>
inlay_status guarded(std::initializer_list<const void*> needed, const Work& work) {
  if (std::find(needed.begin(), needed.end(), nullptr) != needed.end()) {
    return report(INLAY_WRONG_ARGUMENT, "an argument is null that must not be");
  }
#ifdef __cpp_exceptions
  try {
#endif
    const Status status = work();
    return status ? INLAY_OK : report(status.error());
#ifdef __cpp_exceptions
  } catch (const Error& error) {
    return report(error);
  } catch (const std::bad_alloc&) {
    return report(INLAY_OVER_LIMIT, "out of memory");
  } catch (const std::exception& error) {
    return report(INLAY_OVER_LIMIT, error.what());
  }
#endif
}

void clear(inlay_network** network) {
  if (network != nullptr) {
    *network = nullptr;
  }
}

template <class Source>
Status load(const Source& source, const inlay_options* given, inlay_network** network) {
  inlay_options options = given != nullptr ? *given : inlay_options{};
  auto pool = std::make_shared<ThreadPool>(ThreadOptions{.threads = options.threads});
  options.network.executor = pool->workers() > 1 ? pool.get() : nullptr;
  options.network.weight_cache = options.weight_cache ? &*options.weight_cache : nullptr;
  INLAY_TRY_ASSIGN(Context context, Network<CpuAny>::load(source, options.network));
  *network = new inlay_network{std::move(pool), std::move(context)};
  return {};
}

Status describe(std::span<const Binding> bindings, const char* kind, std::size_t index, inlay_binding& result) {
  if (index >= bindings.size()) {
    return wrong_argument("there is no {} number {}; the {}s are {}", kind, index, kind, quoted_names(bindings));
  }
  const TensorInfo& info = bindings[index].info;
  result = {bindings[index].name.c_str(),
            static_cast<inlay_type>(info.type),
            info.shape.ranked() ? static_cast<int>(info.shape.rank()) : -1,
            {},
            info.quantization.scale,
            info.quantization.zero_point};
  std::copy(info.shape.begin(), info.shape.end(), result.shape);
  return {};
}

Status find(std::span<const Binding> bindings, const char* kind, const char* name, std::size_t& index) {
  index = index_of_name(bindings, name);
  return index < bindings.size()
             ? Status()
             : wrong_argument("there is no {} named '{}'; the {}s are {}", kind, name, kind, quoted_names(bindings));
}

/// Calls `visit` with a value of the C++ type, and stores the view that it returns.
template <class Pointer, class Visitor>
Status store_view(inlay_type type, Pointer* data, std::size_t* count, const Visitor& visit) {
  if (static_cast<unsigned>(type) > INLAY_BFLOAT16) {
    return wrong_argument("{} is not an inlay_type", static_cast<int>(type));
  }
  return visit_dtype(static_cast<DType>(type), [&](auto element) -> Status {
    INLAY_TRY_ASSIGN(const auto view, visit(element));
    *data = view.data();
    if (count != nullptr) {
      *count = view.size();
    }
    return {};
  });
}

}  // namespace
}  // namespace inlay::detail::c_interface

using inlay::Status;
using inlay::detail::wrong_argument;
namespace c = inlay::detail::c_interface;

const char* inlay_version() {
  static const auto text = [] {
    std::array<char, 40> digits{};
    std::snprintf(digits.data(), digits.size(), "%d.%d.%d", inlay::version_major, inlay::version_minor,
                  inlay::version_patch);
    return digits;
  }();
  return text.data();
}

const char* inlay_error_message() { return c::last_message.data(); }

inlay_status inlay_options_create(inlay_options** options) {
  return c::guarded({options}, [&] {
    *options = new inlay_options;
    return Status();
  });
}

void inlay_options_destroy(inlay_options* options) { delete options; }

inlay_status inlay_options_set_threads(inlay_options* options, size_t threads) {
  return c::guarded({options}, [&] {
    options->threads = threads;
    return Status();
  });
}

inlay_status inlay_options_set_precision(inlay_options* options, inlay_type precision) {
  return c::guarded({options}, [&]() -> Status {
    if (precision != INLAY_FLOAT32 && precision != INLAY_FLOAT16) {
      return wrong_argument("the precision must be INLAY_FLOAT32 or INLAY_FLOAT16");
    }
    options->network.precision = precision == INLAY_FLOAT16 ? inlay::Precision::Float16 : inlay::Precision::Float32;
    return {};
  });
}

inlay_status inlay_options_set_target(inlay_options* options, const char* target) {
  return c::guarded({options, target}, [&] {
    options->network.target = target;
    return Status();
  });
}

inlay_status inlay_options_set_weight_cache(inlay_options* options, const char* folder) {
  return c::guarded({options, folder}, [&] {
    options->weight_cache.emplace(folder);
    return Status();
  });
}

inlay_status inlay_load(const char* path, const inlay_options* options, inlay_network** network) {
  c::clear(network);
  return c::guarded({path, network}, [&] { return c::load(std::string(path), options, network); });
}

inlay_status inlay_load_bytes(const void* bytes, size_t size, const inlay_options* options, inlay_network** network) {
  c::clear(network);
  return c::guarded({bytes, network},
                    [&] { return c::load(std::span(static_cast<const std::byte*>(bytes), size), options, network); });
}

inlay_status inlay_make_context(const inlay_network* network, inlay_network** context) {
  c::clear(context);
  return c::guarded({network, context}, [&]() -> Status {
    INLAY_TRY_ASSIGN(inlay::Context made, network->context.make_context());
    *context = new inlay_network{network->pool, std::move(made)};
    return {};
  });
}

void inlay_destroy(inlay_network* network) { delete network; }

size_t inlay_input_count(const inlay_network* network) {
  return network != nullptr ? network->context.inputs().size() : 0;
}

size_t inlay_output_count(const inlay_network* network) {
  return network != nullptr ? network->context.outputs().size() : 0;
}

const char* inlay_target(const inlay_network* network) { return network != nullptr ? network->context.target() : ""; }

inlay_type inlay_precision(const inlay_network* network) {
  return network != nullptr && network->context.precision() == inlay::Precision::Float16 ? INLAY_FLOAT16
                                                                                         : INLAY_FLOAT32;
}

inlay_status inlay_input_binding(const inlay_network* network, size_t index, inlay_binding* binding) {
  return c::guarded({network, binding},
                    [&] { return c::describe(network->context.inputs(), "input", index, *binding); });
}

inlay_status inlay_output_binding(const inlay_network* network, size_t index, inlay_binding* binding) {
  return c::guarded({network, binding},
                    [&] { return c::describe(network->context.outputs(), "output", index, *binding); });
}

inlay_status inlay_find_input(const inlay_network* network, const char* name, size_t* index) {
  return c::guarded({network, name, index}, [&] { return c::find(network->context.inputs(), "input", name, *index); });
}

inlay_status inlay_find_output(const inlay_network* network, const char* name, size_t* index) {
  return c::guarded({network, name, index},
                    [&] { return c::find(network->context.outputs(), "output", name, *index); });
}

inlay_status inlay_reshape(inlay_network* network, size_t index, const int64_t* shape, size_t rank) {
  return c::guarded({network}, [&]() -> Status {
    if (rank > INLAY_MAX_RANK || (shape == nullptr && rank != 0)) {
      return wrong_argument("the shape is null, or has more than {} axes", static_cast<int>(INLAY_MAX_RANK));
    }
    return network->context.reshape(index, inlay::Dims(std::span(shape, rank)));
  });
}

inlay_status inlay_input(inlay_network* network, size_t index, inlay_type type, void** data, size_t* count) {
  return c::guarded({network, data}, [&] {
    return c::store_view(type, data, count, [&]<class T>(T) { return network->context.input<T>(index); });
  });
}

inlay_status inlay_run(inlay_network* network) {
  return c::guarded({network}, [&] {
    network->cancelled = false;
    return network->context.run_unless(network->cancelled);
  });
}

inlay_status inlay_output(inlay_network* network, size_t index, inlay_type type, const void** data, size_t* count) {
  return c::guarded({network, data}, [&] {
    return c::store_view(type, data, count, [&]<class T>(T) -> inlay::Result<inlay::TensorView<const T>> {
      INLAY_TRY_ASSIGN(const inlay::Tensor output, network->context.output_tensor(index));
      return output.view<T>();
    });
  });
}

void inlay_cancel(inlay_network* network) {
  if (network != nullptr) {
    network->cancelled = true;
  }
}

void inlay_reset(inlay_network* network) {
  if (network != nullptr) {
    network->context.reset();
  }
}
