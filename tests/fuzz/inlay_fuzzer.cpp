// The checksums would stop every mutation at the door, so they are repaired first, as an attacker would repair them.
#include <sstream>

#include "cached_weights.hpp"
#include "fuzzer.hpp"
#include "inlay/formats/native.hpp"
#include "inlay/plan/kernel_set.hpp"
#include "support/exercise.hpp"

namespace inlay::fuzz {
namespace {

using namespace detail;

void repair_checksums(std::span<std::byte> file) {
  using namespace native;
  Header header{};
  if (file.size() < sizeof header + sizeof(std::uint64_t)) {
    return;
  }
  std::memcpy(&header, file.data(), sizeof header);
  const std::size_t end = file.size() - sizeof(std::uint64_t);
  const auto tables = file.subspan(sizeof header, std::min<std::size_t>(header.flatbuffer_bytes, end - sizeof header));
  header.file_bytes = file.size();
  std::uint64_t sum = header.graph_checksum = graph_checksum(header, tables);
  std::memcpy(file.data(), &header, sizeof header);

  FlatBuffer buffer(tables);
  std::size_t offset = sizeof header + tables.size();
  for (const FlatTable blob : buffer.root().tables(ModelTable::blobs)) {
    const Result<TensorInfo> info = read_info(blob);
    if (!info || !info->shape.is_static()) {
      return;
    }
    offset += padding_at(offset);
    const std::size_t bytes = blob.scalar<std::uint32_t>(TensorTable::as_half) != 0 ? 2 * info->count() : info->bytes();
    if (offset + bytes > end) {
      return;
    }
    sum = checksum(file.subspan(offset, bytes), sum);
    offset += bytes;
  }
  std::memcpy(&file[end], &sum, sizeof sum);
}

Result<Graph> load(std::span<std::byte> file) {
  repair_checksums(file);
  return read_inlay(file, detail::compiled_kernels().layers, {}, test::small_limits);
}

template <class List>
auto& any_of(List& items, Random& random) {
  return items[random() % items.size()];
}

void change_list(Dims& items, Random& random) {
  if (items.empty() || random() % 6 == 0) {
    items.push_back(telling_integer(random));
  } else if (random() % 6 == 0) {
    items.pop_back();
  } else {
    any_of(items, random) = telling_integer(random);
  }
}

void change_field(Op& op, Random& random) {
  std::vector<Field> fields;
  op.for_each_field([&](const Field& field) { fields.push_back(field); });
  if (fields.empty()) {
    return;
  }
  const Field& field = any_of(fields, random);
  Dims items = native::encode_field(field);
  if (field.kind == Field::Kind::Real) {
    items = {std::bit_cast<std::uint32_t>(telling_real(random))};
  } else if (field.kind == Field::Kind::Enum) {
    items = {static_cast<std::int64_t>(random() % (std::ranges::count(std::string_view(field.choices), ' ') + 1))};
  } else {
    change_list(items, random);
  }
  native::decode_field(items, field);
}

/// Another type, shape or element; or a constant becomes an input, or an input a constant.
void change_value(Graph& graph, ValueId id, Random& random) {
  Value& value = graph.values[id];
  const auto choice = random() % 8;
  if (choice == 0) {
    value.info.type = static_cast<DType>(random() % (static_cast<unsigned>(DType::Bool) + 1));
  } else if (choice == 1 && value.constant) {
    value.constant = {};
    graph.inputs.push_back({format("was constant {}", id), static_cast<std::int32_t>(1000 + id), id});
  } else if (choice <= 4) {
    change_list(value.info.shape, random);
  }
  if (!check_shape(value.info.shape) || !value.info.shape.is_static() || value.info.bytes() > 4096) {
    return;
  }
  const bool frozen =
      choice == 7 && std::erase_if(graph.inputs, [&](const Port& port) { return port.value == id; }) > 0;
  if (value.constant || frozen) {
    Tensor changed = Tensor::allocate(value.info).value();
    const std::size_t kept = value.constant ? value.constant.size() : 0;
    for (std::size_t i = 0; i < changed.size(); ++i) {
      store_element(changed.type(), changed.mutable_data(), i, kept > 0 ? value.constant.real(i % kept) : 1.0);
    }
    if (choice > 4 && changed.size() > 0 && is_float(changed.type())) {
      store_element(changed.type(), changed.mutable_data(), random() % changed.size(), double{telling_real(random)});
    } else if (choice > 4 && changed.size() > 0) {
      store_element(changed.type(), changed.mutable_data(), random() % changed.size(), telling_integer(random));
    }
    value.constant = changed;
  }
}

void change_graph(Graph& graph, Random& random) {
  Node& node = any_of(graph.nodes, random);
  const auto any_value = [&] { return random() % 8 == 0 ? no_value : ValueId(random() % graph.values.size()); };
  const auto choice = random() % 16;
  if (!node.subgraphs.empty() && choice % 2 == 0 && !node.subgraphs[0].nodes.empty()) {
    change_graph(node.subgraphs[0], random);
  } else if (choice == 0) {
    const auto layers = detail::compiled_kernels().layers;
    node.op = Op(*any_of(layers, random));
  } else if (choice == 1 || node.inputs.empty()) {
    node.inputs.push_back(any_value());
  } else if (choice == 2) {
    node.inputs.pop_back();
  } else if (choice == 3) {
    any_of(node.inputs, random) = any_value();
  } else if (choice < 9) {
    change_field(node.op, random);
  } else if (const ValueId id = any_of(node.inputs, random); id != no_value) {
    change_value(graph, id, random);
  }
}

}  // namespace

/// The file leaves out fields that have their default, so changing its bytes would never reach most of them.
bool mutate_structure(std::string& file, Random& random) {
  Result<Graph> graph = load(std::as_writable_bytes(std::span(file)));
  if (!graph || graph->nodes.empty()) {
    return false;
  }
  do {
    change_graph(*graph, random);
  } while (random() % 3 == 0);
  std::ostringstream written;
  const Status status = write_inlay(*graph, written);
  file = written.str();
  return status.ok();
}

void consume(std::span<const std::byte> file) {
  std::vector<std::byte> repaired(file.begin(), file.end());
  // A smaller file seldom packs enough for the cache to keep.
  if (test::exercise(load(repaired), file) && file.size() >= least_cached_bytes / 4) {
    static CacheTrial trial;
    trial.check(repaired);
  }
}

}  // namespace inlay::fuzz
