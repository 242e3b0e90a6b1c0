// An input is a prototxt, a caffemodel, or both with a separator between them.
#include "fuzzer.hpp"
#include "inlay/formats/caffe.hpp"
#include "support/exercise.hpp"

namespace inlay::fuzz {
namespace {

Result<Graph> load(std::span<const std::byte> file) {
  constexpr std::string_view separator = "\n#weights\n";
  const ImportOptions options{.limits = test::small_limits};
  const std::size_t split = detail::as_text(file).find(separator);
  if (split == std::string_view::npos) {
    return load_caffe(file, options);
  }
  detail::caffe::Model model(options);
  INLAY_TRY(model.read(detail::caffe::ByteSource(file.first(split))));
  INLAY_TRY(model.read_weights(detail::caffe::ByteSource(file.subspan(split + separator.size()))));
  return model.import();
}

}  // namespace

void consume(std::span<const std::byte> file) { static_cast<void>(test::exercise(load(file), file)); }

}  // namespace inlay::fuzz
