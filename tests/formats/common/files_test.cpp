#include <sys/resource.h>

#include <csignal>

#include "inlay/formats/common/output_file.hpp"
#include "inlay/formats/common/recognize.hpp"
#include "support/harness.hpp"
#include "support/scratch_folder.hpp"

namespace inlay::test::files {

using namespace detail;
using namespace std::string_view_literals;

TEST(Files, ReadWhatWasWritten) {
  const ScratchFolder folder;
  ASSERT_TRUE(succeeds(write_file(folder.path("a"), {bytes_of("one "), {}, bytes_of("two")})));
  EXPECT_EQ(as_text(read_file(folder.path("a")).value().bytes), "one two");
  EXPECT_TRUE(read_file(folder.write("empty", "")).value().bytes.empty());
  EXPECT_TRUE(fails_with(read_file(folder.path("a"), {.file_bytes = 6}), {"limit of 6"}));
  EXPECT_TRUE(fails_with(read_file(folder.path("absent")), {"absent", "No such file"}));
  EXPECT_TRUE(fails_with(read_file(folder.path("")), {"directory"}));
}

TEST(Files, AFullDiskLeavesTheOldFileWhole) {
  const ScratchFolder folder;
  const std::string path = folder.write("a", "old");
  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  // A short write fails only when it is flushed, and a long one at once.
  for (const std::size_t size : {100, 100'000}) {
    const rlimit tight{10, usual.rlim_max};
    setrlimit(RLIMIT_FSIZE, &tight);
    const Status status = write_file(path, {bytes_of(std::string(size, 'x'))});
    setrlimit(RLIMIT_FSIZE, &usual);
    EXPECT_TRUE(fails_with(status, {"cannot write"}));
    EXPECT_EQ(folder.read("a"), "old");
    EXPECT_EQ(folder.file_count(), 1);
  }
  std::signal(SIGXFSZ, handler);
}

TEST(Files, WritingFollowsALinkAndSparesALeftoverTemporary) {
  const ScratchFolder folder;
  std::filesystem::create_symlink(folder.write("a", "old"), folder.path("link"));
  std::ignore = folder.write("a.partial0", "another writer's");
  ASSERT_TRUE(succeeds(write_file(folder.path("link"), {bytes_of("new")})));
  EXPECT_EQ(folder.read("a"), "new");
  EXPECT_EQ(folder.read("a.partial0"), "another writer's");
}

TEST(Recognize, TellsModelsByContent) {
  using enum FileFormat;
  for (const auto& [head, format] :
       std::vector<std::pair<std::string_view, FileFormat>>{{"\x08\x07\x12\x07pytorch", Onnx},
                                                            {"\x12\x07pytorch\x08\x07", Onnx},
                                                            {"\n\x05LeNet\xa2\x06\x02\n\x00"sv, Caffe},
                                                            {"\x12\x03\x22\x01x", Caffe},
                                                            {"\xef\xbb\xbf# a comment\r\n\tlayer{", CaffeText},
                                                            {"# a comment\nir_version: 8", OnnxText},
                                                            {"name: \"a\"\0"sv, CaffeText},
                                                            {"\x1c\0\0\0TFL3"sv, Tflite},
                                                            {"\x10\0\0\0\0\0\n\0\x10\0\x04\0\x08\0\x0c\0"sv, Armnn},
                                                            {"\4\0\0\0\xf0\xff\xff\xff\0\0\0\0\0\0\0\0"sv, Armnn},
                                                            {"hello", UnknownText},
                                                            {"\x07\x07\x07", Unknown}}) {
    EXPECT_EQ(recognize(bytes_of(head)).format, format) << head;
  }
}

TEST(Recognize, NamesWrongFiles) {
  for (const auto& [head, word] : std::vector<std::pair<std::string_view, std::string>>{
           {"", "empty"},
           {" \n# nothing", "empty"},
           {"version https://git-lfs.github.com/spec/v1\n", "Git LFS"},
           {"\n\n<!DOCTYPE html>", "web page"},
           {"<\n  ir_version: 8", "onnxtxt"},
           {"{\"error\": 1}", "JSON"},
           {"PK\x03\x04", "zip"},
           {"\x89HDF\r\n\x1a\n", "HDF5"},
           {"net: \"train.prototxt\"", "solver"},
           {"\x1c\0\0\0TFL3"sv, "TFLite"}}) {
    EXPECT_TRUE(fails_with(expect_format(bytes_of(head), FileFormat::Onnx, "an ONNX model"), {"an ONNX model", word}));
  }
}

}  // namespace inlay::test::files
