#include "inlay/formats/onnx.hpp"

#include "cli/parser.hpp"

namespace inlay::cli {

const Parser onnx_parser{.load =
                             [](const ModelFiles& files, const ImportOptions& options) {
                               return files.format == detail::FileFormat::OnnxText ? load_onnx_text(files.path, options)
                                                                                   : load_onnx(files.path, options);
                             },
                         .operators = detail::onnx::operator_names,
                         .unsupported = [](const ModelFiles& files) -> Result<std::vector<std::string>> {
                           const bool text = files.format == detail::FileFormat::OnnxText;
                           INLAY_TRY_ASSIGN(const auto model,
                                            detail::in_file(files.path, detail::onnx::parse_file(files.path, text)));
                           return detail::onnx::unsupported_operators(model);
                         }};

}  // namespace inlay::cli
