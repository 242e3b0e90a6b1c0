"""What firmware asks of a generated header: its own operators, hooks, shared memory, sections and older standards."""

import re
from xml.etree import ElementTree

import numpy as np
import pytest
from codegen_models import Model, OnnxModel, activation_products, delay_line, integer_layers, options
from generated import COMPILER, FLAGS, execute

CHECK = """
#include <cstdio>
#define CHECK(...) if (!(__VA_ARGS__)) return std::puts(#__VA_ARGS__), 1
"""


def generate(command, model, name, *flags):
    return command.json("generate", model, "-o", f"{name}.hpp", "--name", name, "--target", "cortex-m4", *flags)


def run_program(command, source) -> str:
    (command.folder / "main.cpp").write_text(CHECK + source)
    execute(command.folder, COMPILER, *FLAGS, "-fsanitize=address,undefined", "main.cpp", "-o", "main")
    result = execute(command.folder, "./main", check=False)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def custom_model(command, output_shape=(-1, 4)):
    """RELU, then an operator of the program's own, then NEG."""
    model = Model()
    graph = model.main
    x = graph.add("RELU", [graph.input(np.zeros((1, 4), np.float32))], [graph.tensor(np.float32, [1, 4])])
    steps = graph.constant(np.int8([1, 2, 3, 4]), (0.5, 1))
    shifted = graph.tensor(np.float32, [1, 4], shapeSignature=list(output_shape))
    graph.add("Shift", [x, steps], [shifted], customOptions=[10, 0])
    graph.add("NEG", [shifted], [graph.output(np.float32, [1, 4])], options("Neg"))
    return model.saved(command)


def test_a_custom_operator_and_the_hooks_call_the_program(command):
    generate(command, custom_model(command), "Net", "--custom", "Shift=shift")
    printed = run_program(
        command,
        """
        #include "Net.hpp"
        inlay::Fault shift(const inlay::CustomCall& call) {
          const auto x = call.input<float>(0);
          if (x[0] > 100 || !call.input<float>(1).empty() || call.options.size() != 2) return {"too large"};
          const inlay::Quantization steps = call.input_infos[1].quantization;
          for (std::size_t i = 0; i < call.output_infos[0].count(); ++i) {
            const float step = steps.scale * static_cast<float>(call.input<std::int8_t>(1)[i] - steps.zero_point);
            call.output<float>()[i] = x[i] + step * static_cast<float>(call.options[0]);
          }
          return {};
        }
        int main() {
          static Net::Arena arena;
          const Net net(arena);
          const auto before = [](const inlay::StaticLayer& layer) {
            std::printf("%zu %s %s", layer.index, layer.type, layer.name);
          };
          const auto after = [](const inlay::StaticLayer&) { std::puts("."); };
          net.input().assign(std::array<float, 4>{1, -2, 3, 4});
          CHECK(!net.run(before, after) && Net::layer_count == 3);
          for (const float y : net.output()) std::printf("%g\\n", y);
          net.input()[0] = 101;
          CHECK(std::string_view(net.run().pattern) == "too large");
        }
        """,
    )
    assert printed.splitlines() == ["0 Unary t1.", "1 Custom t3.", "2 Unary t4.", "-1", "-5", "-13", "-19"]


@pytest.mark.parametrize(
    ("flags", "shape", "words", "status"),
    [
        ([], [1, 4], ["Shift"], 1),
        (["--custom=Shift=shift"], [1, -1], ["fixed shape"], 1),
        (["--custom=Shift=shift", "--custom=Other=other"], [1, 4], ["no operator 'Other'"], 1),
        (["--custom=Shift=a;b"], [1, 4], ["a letter followed by"], 2),
        (["--custom=Shift"], [1, 4], ["--custom takes"], 2),
        (["--custom=Shift=shift", '--section=a"b'], [1, 4], ["section"], 2),
    ],
)
def test_wrong_calls(command, flags, shape, words, status):
    call = ["generate", custom_model(command, shape), "-oNet.hpp", "--name=Net", "--target=cortex-m4", *flags]
    command.refuses(*call, words=words, status=status)
    assert not (command.folder / "Net.hpp").exists()


def test_models_share_a_scratch_and_a_shared_state_is_a_fault(command):
    assert generate(command, delay_line().saved(command), "Delay")["state_bytes"] >= 24
    generate(command, delay_line().saved(command), "Other")
    printed = run_program(
        command,
        """
        #include "Delay.hpp"
        #include "Other.hpp"
        int main() {
          static Delay::Scratch scratch;
          static Delay::State state;
          const Delay delay(scratch, state);
          for (int run = 0; run < 4; ++run) {
            scratch.bytes.fill(std::byte{0xff});
            delay.input().assign(std::array<float, 3>{10, 20, 30});
            CHECK(!delay.run());
            std::printf("%g\\n", delay.output()[0]);
          }
          static union { Delay::Arena mine; Other::Arena theirs; } shared;
          const Delay first(shared.mine);
          const Other second(shared.theirs);
          CHECK(!second.run());
          std::puts(first.run().pattern);
        }
        """,
    )
    *outputs, fault = printed.splitlines()
    assert outputs == ["1", "2", "12", "22"]
    assert "state was overwritten" in fault


def test_the_weights_go_to_their_section(command):
    sizes = generate(command, integer_layers().saved(command), "Net", "--section=.qspi", "--extern-c")
    (command.folder / "net.cpp").write_text('#include "Net.hpp"\n')
    execute(command.folder, COMPILER, *FLAGS, "-O1", "-c", "net.cpp")
    placed = int(re.search(r"\.qspi +(\d+)", execute(command.folder, "size", "-A", "net.o").stdout)[1])
    assert sizes["weight_bytes"] <= placed < sizes["weight_bytes"] + 200


def test_cpp14_can_call_a_header_for_c(command):
    generate(command, delay_line().saved(command), "Delay", "--extern-c")
    (command.folder / "delay.cpp").write_text('#include "Delay.hpp"\n')
    (command.folder / "old.cpp").write_text("""
        #include "Delay.hpp"
        alignas(Delay_arena_alignment) static char scratch[Delay_scratch_bytes];
        alignas(Delay_arena_alignment) static char state[Delay_state_bytes];
        int main() {
          Delay_reset_state(state);
          return Delay_run_with_state(scratch, state) ||
                 *static_cast<const float*>(Delay_output(scratch, 0, nullptr)) != 1;
        }
    """)
    execute(command.folder, COMPILER, *FLAGS, "-std=c++14", "-c", "old.cpp")
    execute(command.folder, COMPILER, *FLAGS, "delay.cpp", "old.o")
    execute(command.folder, "./a.out")


@pytest.mark.parametrize("header", ["Delay.hpp", "inlay/inlay.hpp", "inlay/backends/cortex_m.hpp"])
@pytest.mark.parametrize("standard", [14, 17])
def test_an_older_standard_gets_one_error(command, header, standard):
    generate(command, delay_line().saved(command), "Delay")
    (command.folder / "old.cpp").write_text(f'#include "{header}"\n')
    result = execute(command.folder, COMPILER, *FLAGS, f"-std=c++{standard}", "-c", "old.cpp", check=False)
    (error,) = re.findall(r"\d: (?:fatal )?error: .*", result.stderr)
    assert "needs C++20" in error


def test_each_slow_layer_gets_a_warning(command):
    assert generate(command, integer_layers().saved(command), "Net")["warnings"] == []
    model, outputs = activation_products()
    path = model.save(command.folder / "products.onnx", outputs)
    call = ["generate", path, "-oNet.hpp", "--name=Net", "--target"]
    assert re.search(r"IntegerMatMul node '.+' is slow", command(*call, "cortex-m4").stderr)
    assert "slow" not in command(*call, "neon").stderr

    model = OnnxModel()
    path = model.save(command.folder / "tangent.onnx", [model.add("Tan", model.input(model.real(9)), output="slope")])
    (warning,) = generate(command, path, "Net")["warnings"]
    assert "'slope'" in warning
    assert "double" in warning


def test_inspect_gives_a_targets_arena_and_its_picture(command):
    for model in (integer_layers(), delay_line()):
        path = model.saved(command)
        generated, inspected = generate(command, path, "Net"), command.json("inspect", path, "--target=cortex-m4")
        for key in ("arena_bytes", "state_bytes", "weight_bytes"):
            assert inspected[key] == generated[key]
        picture = ElementTree.fromstring(command("inspect", path, "--target=cortex-m4", "--arena").stdout)
        blocks = [block.attrib for block in picture.iter() if "data-offset" in block.attrib]
        end = max(int(block["data-offset"]) + int(block["data-bytes"]) for block in blocks)
        assert 0 <= generated["arena_bytes"] - end < 16
