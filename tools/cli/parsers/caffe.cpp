#include "inlay/formats/caffe.hpp"

#include "cli/parser.hpp"

namespace inlay::cli {
namespace {

Result<Graph> load(const ModelFiles& files, const ImportOptions& asked) {
  ImportOptions options = asked;
  options.input_shapes.insert(files.given_shapes.begin(), files.given_shapes.end());
  return files.weights.empty() ? load_caffe(files.path, options) : load_caffe(files.path, files.weights, options);
}

Result<std::vector<std::string>> unsupported(const ModelFiles& files) {
  const ImportOptions options;
  detail::caffe::Model model(options);
  INLAY_TRY_ASSIGN(detail::caffe::ByteSource source, detail::caffe::open_source(files.path));
  INLAY_TRY(model.read(std::move(source)));
  const std::set<std::string> types = detail::caffe::unsupported_types(model.net());
  return std::vector<std::string>(types.begin(), types.end());
}

}  // namespace

const Parser caffe_parser{load, detail::caffe::operator_names, unsupported};

}  // namespace inlay::cli
