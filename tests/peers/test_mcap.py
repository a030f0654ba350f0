"""The log, as the MCAP project's reader and Foxglove's own schemas see it."""

import hashlib
import importlib
import json
import math
import subprocess
import time
from collections import defaultdict
from pathlib import Path
from typing import Any

import pytest
from conftest import ROOT, Start
from google.protobuf.descriptor import Descriptor
from google.protobuf.unknown_fields import UnknownFieldSet
from mcap.reader import make_reader
from mcap_protobuf.decoder import DecoderFactory


def read(log: Path) -> dict[str, list[Any]]:
    """Each topic's messages, decoded by the schemas in the file."""
    topics = defaultdict(list)
    with log.open("rb") as file:
        reader = make_reader(file, validate_crcs=True, decoder_factories=[DecoderFactory()])
        for _, channel, _, message in reader.iter_decoded_messages():
            assert_all_declared(message)
            topics[channel.topic].append(message)
    return topics


def assert_all_declared(message: Any) -> None:
    assert len(UnknownFieldSet(message)) == 0, message.DESCRIPTOR.full_name
    for field, value in message.ListFields():
        if field.message_type:
            for part in value if field.is_repeated else [value]:
                assert_all_declared(part)


def assert_part_of(ours: Descriptor, theirs: Descriptor) -> None:
    assert ours.full_name == theirs.full_name
    for field in ours.fields:
        other = theirs.fields_by_name[field.name]
        assert (field.number, field.type, field.is_repeated) == (other.number, other.type, other.is_repeated)
        if field.message_type and other.message_type:
            assert_part_of(field.message_type, other.message_type)
        if field.enum_type and other.enum_type:
            assert all(it.number == other.enum_type.values_by_name[it.name].number for it in field.enum_type.values)


def test_a_run_is_indexed_and_says_what_the_robot_said(start: Start, tmp_path: Path) -> None:
    out, _ = start("--target animal --demo --json --duration 3 --log run.mcap --log-frames all").communicate()
    lines, topics = [json.loads(line) for line in out.splitlines()], read(tmp_path / "run.mcap")
    assert {len(messages) for messages in topics.values()} == {len(lines)}
    for line, step, transform in zip(lines, topics["/step"], topics["/tf"], strict=True):
        assert (step.frame, step.decision.tracking) == (line["frame"], line["state"] == "tracking")
        logged = step.time, step.decision.x, step.head.pose.tilt, step.decision.bearing.pan
        assert logged == pytest.approx((line["t"], line["x"], line["tilt"], line["bearing"]["pan"]), abs=0.051)
        q = transform.rotation
        ahead, left, up = 2 * (q.x * q.z + q.w * q.y), 2 * (q.y * q.z - q.w * q.x), 1 - 2 * (q.x**2 + q.y**2)
        axis = math.degrees(math.atan2(-left, ahead)), math.degrees(math.asin(up))
        assert axis == pytest.approx((line["pan"], line["tilt"]), abs=0.01)
    for topic in "/camera/image", "/camera/annotations", "/tf":
        ours = topics[topic][0].DESCRIPTOR
        assert_part_of(
            ours, getattr(importlib.import_module(f"foxglove_schemas_protobuf.{ours.name}_pb2"), ours.name).DESCRIPTOR
        )
    with (tmp_path / "run.mcap").open("rb") as file:
        reader = make_reader(file)
        summary, (header,) = reader.get_summary(), reader.iter_metadata()
    assert summary and summary.chunk_indexes
    assert header.metadata["format"] == "1" and "[lens]" in header.metadata["calibration"]
    assert header.metadata["model_sha256"] == hashlib.sha256((ROOT / "models/fovea.onnx").read_bytes()).hexdigest()


def test_trials_keep_their_verdicts_and_final_frames() -> None:
    topics = read(ROOT / "tests/cli/format-1.mcap")
    assert [(trial.number, trial.picture[:2]) for trial in topics["/trial"]] == [(n, b"\xff\xd8") for n in (1, 2, 3)]
    assert [verdict.outcome for verdict in topics["/verdict"]] == ["hit", ""]


def test_a_taught_target_travels_in_the_log(start: Start, tmp_path: Path) -> None:
    assert start("targets import", ROOT / "tests/cli/taught-format-1.json").wait(60) == 0
    assert start("--target chelsea --demo --duration 1 --log run.mcap").wait(60) == 0
    topics, (exported, _) = read(tmp_path / "run.mcap"), start("targets export chelsea -").communicate()
    assert [lesson.json for lesson in topics["/lesson"]] == [exported.strip()]
    assert all(step.taught for step in topics["/step"])


def test_each_file_but_the_last_says_that_the_run_goes_on(start: Start, tmp_path: Path) -> None:
    video = ["-frames:v", "6", "-vf", "scale=640:480", "-pix_fmt", "yuv420p", f"{tmp_path}/dogs.y4m"]
    subprocess.run(["ffmpeg", "-v", "error", "-loop", "1", "-i", ROOT / "assets/dogs.jpg", *video], check=True)
    assert start("--target dog --camera dogs.y4m --log run.mcap --log-frames all --log-size 1").wait(60) == 0
    endings = []
    for log in [tmp_path / "run.mcap", *sorted(tmp_path.glob("run.*.mcap"))]:
        with log.open("rb") as file:
            endings.append([it.metadata for it in make_reader(file).iter_metadata() if it.name == "fovea-edge-end"])
    assert len(endings) > 1 and endings == [[{"reason": "continued"}]] * (len(endings) - 1) + [[]]


def test_a_trial_that_was_announced_outlasts_a_kill(start: Start, tmp_path: Path) -> None:
    robot = start("trial --demo --json --log run.mcap")
    assert robot.stdout
    announced = json.loads(robot.stdout.readline())
    robot.kill()
    robot.wait()
    topics = read(tmp_path / "run.mcap")
    assert (topics["/trial"][0].picture[:2], topics["/verdict"][0].outcome) == (b"\xff\xd8", announced["verdict"])


def test_a_killed_run_opens(start: Start, tmp_path: Path) -> None:
    robot = start("--target animal --demo --duration 120 --log run.mcap")
    log = tmp_path / "run.mcap"
    while robot.poll() is None and not (log.exists() and log.stat().st_size > 200_000):
        time.sleep(0.05)
    robot.kill()
    robot.wait()
    steps = read(log)["/step"]
    assert steps and [step.index for step in steps] == list(range(len(steps)))
