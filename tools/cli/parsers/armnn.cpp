#include "inlay/formats/armnn.hpp"

#include "cli/parser.hpp"

namespace inlay::cli {

const Parser armnn_parser{
    .load = [](const ModelFiles& files, const ImportOptions& options) { return load_armnn(files.path, options); },
    .operators = detail::armnn::layer_names,
    .unsupported = [](const ModelFiles& files) -> Result<std::vector<std::string>> {
      INLAY_TRY_ASSIGN(const detail::FileBytes file, detail::read_file(files.path));
      INLAY_TRY_ASSIGN(const auto model, detail::in_file(files.path, detail::armnn::read_model(file)));
      return detail::armnn::unsupported_layers(model);
    }};

}  // namespace inlay::cli
