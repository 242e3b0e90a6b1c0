#include "reports/dump.hpp"

#include <filesystem>

#include "inlay/interop/npy.hpp"
#include "inputs/files.hpp"
#include "reports/output.hpp"

namespace inlay::cli {
namespace {

/// The number in front sorts the files, and keeps apart names that differ only in case, in punctuation or past the cut.
std::string dump_file_name(const InnerTensors& tensors, const Write& write) {
  constexpr std::size_t longest = 100;
  std::string number = std::to_string(write.tensor);
  number.insert(0, std::max<std::size_t>(std::to_string(tensors.list().size()).size(), 3) - number.size(), '0');
  return detail::format("{}_{}{}.npy", number, plain_name(tensors.list()[write.tensor].name.substr(0, longest)),
                        write.trip == 0 ? "" : detail::format(".{}", write.trip));
}

/// Files that are left from another model would pass for this one's.
void remove_earlier_dump(const std::string& folder) {
  const std::string index = path_in(folder, dump_index_name);
  if (!std::filesystem::exists(index)) {
    return;
  }
  const auto files = read_dump_index(folder);
  if (!files) {
    throw Error(ErrorCode::Io,
                detail::format("'{}' is not the index of a dump, so it is left alone: choose another folder", index));
  }
  std::filesystem::remove(index);
  for (const DumpedFile& dumped : *files) {
    std::filesystem::remove(path_in(folder, dumped.file));
  }
}

}  // namespace

std::string plain_name(std::string text) {
  std::replace_if(text.begin(), text.end(), [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
  return text;
}

void dump_run(const InnerTensors& tensors, Context& context, const NamedTensors& inputs, const std::string& folder) {
  make_folder(folder);
  remove_earlier_dump(folder);
  std::map<Write, Json> entries;
  const auto write_index = [&] {
    Json list = Json::array();
    for (auto& [write, entry] : entries) {
      list.push_back(std::move(entry));
    }
    write_text(path_in(folder, dump_index_name), json_text({{"tensors", list}}, 2) + '\n');
    notice("wrote {} and {} to '{}'", counted(entries.size(), "tensor"), dump_index_name, folder);
  };
  Progress progress("dumping", tensors.list().size());
  try {
    tensors.run(context, inputs, [&](const Write& write, const Tensor& data) {
      const InnerTensor& tensor = tensors.list()[write.tensor];
      const std::string file = dump_file_name(tensors, write);
      save_npy(data, path_in(folder, file)).value();
      Json& entry = entries[write] = to_json(tensor.name, {data.type(), data.shape(), tensor.quantization});
      entry.update({{"file", file}, {"node", tensor.node}, {"layer", tensor.layer}, {"trip", write.trip}});
      if (write.trip == 0) {
        progress.advance();
      }
    });
  } catch (const Error& error) {
    if (error.code() != ErrorCode::Io) {
      write_index();
    }
    throw;
  }
  write_index();
}

std::optional<std::vector<DumpedFile>> read_dump_index(const std::string& folder) {
  const std::string path = path_in(folder, dump_index_name);
  if (!std::filesystem::exists(path)) {
    return std::nullopt;
  }
  std::vector<DumpedFile> files;
  try {
    const Json index = Json::parse(read_text(path));
    for (const Json& entry : index.at("tensors")) {
      files.push_back({entry.at("file").get<std::string>(), entry.at("name").get<std::string>(),
                       entry.at("trip").get<std::size_t>()});
    }
  } catch (const Json::exception&) {
    return std::nullopt;
  }
  const bool stays_inside = std::all_of(files.begin(), files.end(), [](const DumpedFile& dumped) {
    return dumped.file.ends_with(".npy") && dumped.file == printable(file_name(dumped.file));
  });
  return stays_inside ? std::optional(std::move(files)) : std::nullopt;
}

}  // namespace inlay::cli
