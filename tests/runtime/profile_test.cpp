#include "inlay/runtime/profile.hpp"

#include "inlay/layers/control_flow.hpp"
#include "inlay/layers/gather.hpp"
#include "runtime/fixtures.hpp"

namespace inlay::test::profile {

using namespace fixtures;
using Lines = std::vector<std::string>;

/// Writes down each call, with the first element of a float input or output.
struct Diary final : Observer {
  Lines lines;

  void before(const StepView& step) override { note("before", step, step.input()); }
  void after(const StepView& step) override { note("after", step, step.output()); }

  void note(const char* when, const StepView& step, const StepTensor& tensor) {
    lines.push_back(detail::format("{} {}: {} {} {}", when, step.node().op.traits().name, tensor.name, tensor.info,
                                   *static_cast<const float*>(tensor.data)));
  }
};

TEST(Observer, SeesEachStepWithItsTensorsUntilItIsRemoved) {
  Context net = weighted_sum({2}, {.optimize = false});
  net.input<float>("left").value()[0] = 3;
  net.input<float>("right").value()[0] = 1;
  Diary diary;
  net.observe(&diary);
  net.run().value();
  net.make_context().value().run().value();
  net.observe(nullptr);
  net.run().value();
  ASSERT_EQ(diary.lines.size(), 4U);
  EXPECT_EQ(diary.lines[0], "before Unary: left float32[2] 3");
  EXPECT_EQ(diary.lines[1], "after Unary: doubled float32[2] 6");
  EXPECT_EQ(diary.lines[2], "before Binary: doubled float32[2] 6");
  EXPECT_TRUE(diary.lines[3].ends_with("float32[2] 7")) << diary.lines[3];
}

TEST(Profile, SumsOverRunsAndFollowsShapes) {
  GraphBuilder b;
  const ValueId weights = b.constant<float>({5, 3}, std::vector<float>(15, 1));
  const ValueId y = b.add(Dense{}, {b.input("x", {DType::Float32, {dynamic, 3}}), weights});
  b.name(y, "y");
  b.output("y", y);
  Context net = start(b);
  Profile profile;
  net.observe(&profile);
  for (const std::int64_t rows : {2, 4}) {
    net.reshape("x", {rows, 3}).value();
    net.run().value();
  }
  ASSERT_EQ(profile.steps().size(), 1U);
  const StepProfile& step = profile.steps()[0];
  EXPECT_EQ(step.node, "y");
  EXPECT_STREQ(step.layer, "Dense");
  EXPECT_STREQ(step.kernel, net.steps()[0].kernel);
  EXPECT_EQ(step.output.shape, (Shape{4, 5}));
  EXPECT_EQ(step.calls, 2U);
  EXPECT_EQ(step.macs, (2 + 4) * 5 * 3);
}

TEST(Profile, ListsTheStepsInsideALoopAndOutlivesAFailure) {
  GraphBuilder body;
  const ValueId trip = body.input("trip", {DType::Int64, {}});
  body.output("go_on", body.input("go_on", {DType::Bool, {}}));
  body.output("picked", body.add(Gather{}, {body.constant<float>({3}, {1, 2, 3}), trip}));
  GraphBuilder b;
  const std::vector inputs{b.input("trips", {DType::Int64, {}}), b.scalar(1, DType::Bool)};
  b.output("y", b.add_multi(Loop{0}, inputs, 1, {body.build().value()})[0]);
  Context net = start(b);
  Profile profile;
  net.observe(&profile);
  net.input<std::int64_t>(0).value()[0] = 4;
  EXPECT_TRUE(fails_with(net.run(), {"Gather"}));
  net.input<std::int64_t>(0).value()[0] = 2;
  net.run().value();
  Lines rows;
  for (const StepProfile& step : profile.steps()) {
    rows.push_back(detail::format("{} at depth {}: {}", step.layer, step.depth, step.calls));
    EXPECT_GE(step.seconds, 0);
  }
  EXPECT_EQ(rows, (Lines{"Loop at depth 0: 1", "Gather at depth 1: 5"}));
}

}  // namespace inlay::test::profile
