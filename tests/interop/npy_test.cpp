#include "inlay/interop/npy.hpp"

#include "support/harness.hpp"
#include "support/scratch_folder.hpp"

namespace inlay::test::npy_files {

using namespace std::string_literals;

Result<Tensor> parse(const std::string& dict, const std::string& data, char version = 1) {
  const std::string length = static_cast<char>(dict.size()) + std::string(version == 1 ? 1 : 3, '\0');
  return load_npy(bytes_of("\x93NUMPY"s + version + '\0' + length + dict + data));
}

std::string header(const std::string& descr, const std::string& shape, const std::string& fortran = "False") {
  return "{'descr': " + descr + ", 'fortran_order': " + fortran + ", 'shape': " + shape + ", }";
}

TEST(Npy, WritesWhatNumpyWrites) {
  const ScratchFolder folder;
  ASSERT_TRUE(succeeds(save_npy(tensor_of(DType::Int16, {2}, {1, -2}), folder.path("a.npy"))));
  std::string expected = "\x93NUMPY\1\0v\0"s + header("'<i2'", "(2,)");
  expected.resize(127, ' ');
  EXPECT_EQ(folder.read("a.npy"), expected + "\n\1\0\xfe\xff"s);
}

TEST(Npy, KeepsEveryTypeAndShape) {
  const ScratchFolder folder;
  Random random(1);
  for (int type = 0; type <= static_cast<int>(DType::Bool); ++type) {
    for (const Shape& shape : {Shape{}, Shape{3}, Shape{0, 2}, Shape{2, 1, 3}}) {
      const Tensor tensor = random_tensor(random, shape, static_cast<DType>(type), 0, 100);
      ASSERT_TRUE(succeeds(save_npy(tensor, folder.path("a.npy"))));
      EXPECT_TRUE(near(load_npy(folder.path("a.npy")).value(), tensor));
    }
  }
}

TEST(Npy, ReadsOtherOrdersAndVersions) {
  const Tensor pair = tensor_of(DType::Int16, {1, 2}, {1, 256});
  EXPECT_TRUE(near(parse(header("'>i2'", "(1L, 2L)"), "\0\1\1\0"s).value(), pair));
  EXPECT_TRUE(near(parse(R"({"shape":(1,2),"fortran_order":False,"descr":"<i2"})", "\1\0\0\1"s, 3).value(), pair));
  EXPECT_TRUE(near(parse(header("'|u1'", "(2, 3, 2)", "True"), "\0\6\2\10\4\12\1\7\3\11\5\13"s, 2).value(),
                   tensor_of(DType::UInt8, {2, 3, 2}, {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11})));
  EXPECT_EQ(parse(header("'|b1'", "()"), "\7").value().bytes()[0], std::byte{1});
}

TEST(Npy, NamesWhatItRefuses) {
  EXPECT_TRUE(fails_with(parse(header("'|O'", "(1,)"), "x"), {"pickled"}));
  EXPECT_TRUE(fails_with(parse(header("'<V2'", "(1,)"), "xx"), {"bfloat16"}));
  EXPECT_TRUE(fails_with(parse(header("[('a', '<f4')]", "(1,)"), "xxxx"), {"records"}));
  EXPECT_TRUE(fails_with(parse(header("'<f4'", "(2,)"), "xxxx"), {"truncated", "8", "4"}));
  EXPECT_TRUE(fails_with(parse(header("'<f4'", "()"), "xxxxx"), {"followed by"}));
  EXPECT_TRUE(fails_with(parse(header("'<f4'", "(-1,)"), ""), {"shape"}));
  EXPECT_TRUE(fails_with(parse(header("'<f4'", "(4294967296, 4294967296)"), ""), {"too large"}));
  EXPECT_TRUE(fails_with(parse(header("'<f4'", "()"), "xxxx", 4), {"version 4"}));
  EXPECT_TRUE(fails_with(load_npy(bytes_of("PK\3\4")), {".npz"}));
  const std::string whole = header("'<f4'", "(1,)");
  for (std::size_t size = 0; size <= whole.find(')'); ++size) {
    EXPECT_FALSE(parse(whole.substr(0, size), "xxxx").ok()) << size;
  }
}

}  // namespace inlay::test::npy_files
