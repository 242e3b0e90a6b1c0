#include "inlay/formats/common/flat_table.hpp"

#include <flatbuffers/flatbuffer_builder.h>

#include "support/harness.hpp"

namespace inlay::test::flat_table {

using namespace detail;

/// Fields: 0 a double, 1 a string, 2 int64s, 4 a list of one table whose field 0 is 7.
std::vector<std::byte> sample() {
  flatbuffers::FlatBufferBuilder builder;
  const auto text = builder.CreateString("name");
  const auto numbers = builder.CreateVector(std::vector<std::int64_t>{5, -6});
  auto start = builder.StartTable();
  builder.AddElement<std::int16_t>(flat_slot(0), 7, 0);
  const auto list = builder.CreateVector(std::vector{flatbuffers::Offset<void>(builder.EndTable(start))});
  start = builder.StartTable();
  builder.AddElement<double>(flat_slot(0), 1.5, 0);
  builder.AddOffset(flat_slot(1), text);
  builder.AddOffset(flat_slot(2), numbers);
  builder.AddOffset(flat_slot(4), list);
  builder.Finish(flatbuffers::Offset<void>(builder.EndTable(start)));
  const auto bytes = std::as_bytes(std::span(builder.GetBufferPointer(), builder.GetSize()));
  return {bytes.begin(), bytes.end()};
}

std::string read_everything(FlatBuffer& buffer) {
  const FlatTable root = buffer.root();
  std::string text = format("{} {}", root.scalar<double>(0), root.string(1));
  for (const std::int64_t number : root.vector<std::int64_t>(2)) {
    text += format(" {}", number);
  }
  for (const FlatTable table : root.tables(4)) {
    text += format(" {}", table.scalar<std::int16_t>(0));
  }
  return text + format(" {}", root.table(3).scalar<int>(9, 42));
}

TEST(FlatTable, ReadsAtAnyAlignment) {
  for (std::size_t shift = 0; shift < 8; ++shift) {
    std::vector<std::byte> bytes = sample();
    bytes.insert(bytes.begin(), shift, std::byte{});
    FlatBuffer buffer({bytes.data() + shift, bytes.size() - shift});
    EXPECT_EQ(read_everything(buffer), "1.5 name 5 -6 7 42");
    EXPECT_FALSE(buffer.damaged());
    EXPECT_EQ(buffer.root().vector<std::int64_t>(2)[2], 0);
    EXPECT_TRUE(buffer.damaged());
  }
}

TEST(FlatTable, ACutIsNoticedOrHarmless) {
  const std::vector<std::byte> whole = sample();
  for (auto end = whole.begin(); end != whole.end(); ++end) {
    const std::vector<std::byte> cut(whole.begin(), end);
    FlatBuffer buffer(cut);
    EXPECT_TRUE(read_everything(buffer) == "1.5 name 5 -6 7 42" || buffer.damaged()) << cut.size();
  }
}

TEST(FlatTable, NoEditReachesOutsideTheBuffer) {
  Random random(1);
  const std::vector<std::byte> whole = sample();
  for (int trial = 0; trial < 5000; ++trial) {
    std::vector<std::byte> bytes = whole;
    bytes[random() % bytes.size()] = static_cast<std::byte>(random());
    FlatBuffer buffer(bytes);
    read_everything(buffer);
    EXPECT_LE(buffer.bytes_visited(), 3 * bytes.size());
  }
}

}  // namespace inlay::test::flat_table
