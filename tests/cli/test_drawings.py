"""The pictures of the arena and the graph, and the trace."""

import itertools
import json
import subprocess
from xml.etree import ElementTree

import pytest
from cli_models import FASHION, save_chain, save_doubling_loop, save_model
from onnx import TensorProto, helper

SVG = "{http://www.w3.org/2000/svg}"


def draw_arena(command, model):
    picture = ElementTree.fromstring(command("inspect", model, "--arena").stdout)
    boxes = [
        {key: float(box.get(key)) for key in ("x", "y", "width", "height")}
        | {key: int(box.get(f"data-{key}")) for key in ("offset", "bytes", "first", "last")}
        | {"tip": box.findtext(f"{SVG}title")}
        for box in picture.findall(f"{SVG}rect[@data-bytes]")
    ]
    return picture, boxes


def test_the_boxes_fill_the_arena_without_overlap(command):
    picture, boxes = draw_arena(command, FASHION)
    top = max(box["offset"] + box["bytes"] for box in boxes)
    assert top + 28 * 28 * 4 == command.json("inspect", FASHION)["arena_bytes"]
    assert any("float32[1, 14, 14, 16]" in box["tip"] and box["bytes"] == 14 * 14 * 16 * 4 for box in boxes)
    for a, b in itertools.combinations(boxes, 2):
        shared = [min(a[p] + a[s], b[p] + b[s]) - max(a[p], b[p]) for p, s in (("x", "width"), ("y", "height"))]
        assert min(shared) <= 1
    steps = range(len(command.json("bench", FASHION, "--runs", "1", "--profile")["profile"]))
    alive = [sum(box["bytes"] for box in boxes if box["first"] <= step <= box["last"]) for step in steps]
    assert max(box["last"] for box in boxes) == steps[-1]
    assert f"at step {alive.index(max(alive))}," in picture.findtext(f"{SVG}text[@id='peak']")


@pytest.mark.parametrize("name", ['</title><a href="x">&amp;]]>', "a\x01\n\uffffb", "é" * 500])
def test_names_in_the_picture_stay_text(command, name):
    save_chain(command, [name])
    picture, (box,) = draw_arena(command, "model")
    assert box["tip"].startswith(name.translate({1: "?", 10: "?", 0xFFFF: "\ufffd"}) + ": float32[1, 4]")
    assert not list(picture.iter(f"{SVG}a"))


@pytest.mark.parametrize(("operators", "tensors"), [(["Identity"], []), (["Exp", "NonZero", "Neg"], ["t1", "t3"])])
def test_an_arena_that_is_empty_or_in_parts_is_drawn(command, operators, tensors):
    nodes = [helper.make_node(operator, [f"t{i}"], [f"t{i + 1}"]) for i, operator in enumerate(operators)]
    save_model(command, nodes, [("t0", TensorProto.FLOAT, [4])], [f"t{len(nodes)}"])
    assert [box["tip"][:2] for box in draw_arena(command, "model")[1] if "scratch" not in box["tip"]] == tensors


def test_a_trace_nests_steps_in_loops_and_runs(command):
    save_doubling_loop(command)
    assert command.json("bench", "model", "--runs", "2", "--trace", "trace.json")["runs"] == 2
    events = json.loads((command.folder / "trace.json").read_text())["traceEvents"]
    assert all(event["ph"] == "X" and event["dur"] >= 0 for event in events)
    runs, loops = ([event for event in events if event["name"] == name] for name in ("run", "Loop"))
    trips = [event for event in events if event["args"].get("node") == "twice"]
    assert (len(runs), len(loops), len(trips)) == (2, 2, 6)
    for outer, inner in [*zip(runs, loops, strict=True), *((loops[i // 3], trip) for i, trip in enumerate(trips))]:
        assert outer["ts"] <= inner["ts"] <= inner["ts"] + inner["dur"] <= outer["ts"] + outer["dur"]


def test_a_loops_body_hangs_from_its_node_in_the_graph(command):
    save_doubling_loop(command)
    source = command("inspect", "model", "--dot").stdout
    drawn = json.loads(subprocess.run(["dot", "-Tjson"], input=source.encode(), capture_output=True, check=True).stdout)
    objects = drawn["objects"]
    (edge,) = (edge for edge in drawn["edges"] if "lhead" in edge)
    (body,) = (part for part in objects if part["name"] == edge["lhead"])
    assert objects[edge["tail"]]["label"].startswith("Loop") and edge["head"] in body["nodes"]
    assert any(objects[index]["label"] == "Binary Add\\ntwice" for index in body["nodes"])
