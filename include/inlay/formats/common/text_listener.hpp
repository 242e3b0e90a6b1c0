// Hears protobuf's text parser, whose callbacks were renamed in protobuf 22. Only for the parsers that link protobuf.
#pragma once

#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/text_format.h>

#include <string>
#include <string_view>

#include "inlay/core/text.hpp"

namespace inlay::detail {

class TextListener : public google::protobuf::io::ErrorCollector {
 public:
  /// With its line and column. Empty if there was none.
  std::string first_error;

 protected:
  void add_error(int line, int column, std::string_view text) {
    if (first_error.empty()) {
      first_error = format("line {}, column {}: {}", line + 1, column + 1, text);
    }
  }

 private:
  virtual void add_warning(int line, int column, std::string_view text) = 0;

#if GOOGLE_PROTOBUF_VERSION >= 4022000
  void RecordError(int line, int column, absl::string_view text) final { add_error(line, column, std::string(text)); }
  void RecordWarning(int line, int column, absl::string_view text) final {
    add_warning(line, column, std::string(text));
  }
#else
  void AddError(int line, int column, const std::string& text) final { add_error(line, column, text); }
  void AddWarning(int line, int column, const std::string& text) final { add_warning(line, column, text); }
#endif
};

}  // namespace inlay::detail
