"""`make bench`: fovea-edge beside its peers on the processor, as the tables of docs/speed.md."""

import argparse
import logging
import os
import statistics
import warnings
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

import inputs
import ours
import peers
from table import Measure, Row, short, show

Runtimes = Mapping[str, Callable[[Path], peers.Infer]]


def timed(peer: peers.Peer) -> Measure:
    return partial(peers.milliseconds, peer)


def net_rows(runtimes: Runtimes, *flags: str) -> list[Row]:
    rows = []
    for retina in inputs.RETINAS:
        own = partial(ours.bench, f"net-{retina}", *flags, device=None if flags else "cpu")
        for kind, model in [("fp32", inputs.float_net(retina)), ("int8", inputs.integer_net(retina))]:
            theirs = {f"{name}, {kind}": timed(peers.net(load(model), retina)) for name, load in runtimes.items()}
            rows.append(Row(f"the net, {retina} glimpse", own, theirs))
    return rows


def sampler_rows() -> list[Row]:
    paper, full_hd, ultra_hd = (partial(ours.bench, f"sample-{work}") for work in ("paper", "1080p", "4k"))
    opencv = {"OpenCV: convert, warp, normalise": timed(peers.convert_warp_normalise())}
    return [
        Row("224 × 224 log-polar of 480p RGB", paper, {"OpenCV `warpPolar`": timed(peers.warp_polar())}),
        Row("1080p YUYV to the net's input", full_hd, opencv),
        Row("4K YUYV to the net's input", ultra_hd, {"ours at 1080p": full_hd}),
    ]


def job_rows() -> list[Row]:
    detectors = {name: load(inputs.yolo()) for name, load in peers.RUNTIMES.items()}

    def yolo(make: Callable[[peers.Infer], peers.Peer]) -> dict[str, Measure]:
        return {f"YOLO11n on {name}": timed(make(infer)) for name, infer in detectors.items()}

    def yolo_on(path: Path) -> dict[str, Measure]:
        return yolo(partial(peers.detect_in_files, files=sorted(path.iterdir()) if path.is_dir() else [path]))

    frames, large, folder = inputs.mjpeg_frames(), inputs.large_photo(), inputs.photo_folder()
    grid = partial(ours.locate, inputs.PHOTO, "--search", "grid", "--model", inputs.paper_net(), device="fp32")
    track = partial(ours.bench, "track")
    return [
        Row("a tracked frame, 1080p YUYV", track, yolo(peers.detect_in_yuyv), 3),
        Row("the same, of a taught one", partial(ours.bench, "track-taught"), {"ours of `animal`": track}, 3),
        Row("a frame of 1080p MJPEG", partial(ours.processor_time, "--camera", frames), yolo_on(frames), 3),
        Row("`locate`", partial(ours.locate, inputs.PHOTO), {"the paper's 121 views on tract": grid}, 3),
        Row("`locate`, 12 megapixels", partial(ours.locate, large), yolo_on(large)),
        Row("`locate`, each of 1,000 photos", partial(ours.processor_time, "locate", folder), yolo_on(folder), 1),
    ]


def nanotrack_rows(folder: Path) -> list[Row]:
    theirs = {f"NanoTrack's nets on {name}": timed(peers.nanotrack(folder, name)) for name in peers.RUNTIMES}
    return [Row("a followed frame with its box, 1080p YUYV", partial(ours.bench, "follow"), theirs)]


def thread_rows() -> list[Row]:
    def row(name: str, work: str, most_rounds: int) -> Row:
        one, two = (partial(ours.bench, work, threads=threads) for threads in (1, 2))
        return Row(f"{name}, two threads", two, {"ours on one thread": one}, most_rounds)

    return [row("a wide glimpse", "look-1", 9), row("a tracked frame", "track", 3)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5, help="turns that each side takes")
    parser.add_argument("--avx2", action="store_true", help="only the net, with ours and OpenVINO held to AVX2")
    parser.add_argument("--nanotrack", type=Path, metavar="DIR", help="only beside NanoTrack v2, whose nets are there")
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)
    warnings.simplefilter("ignore")
    if arguments.nanotrack:
        show(nanotrack_rows(arguments.nanotrack), arguments.rounds)
        return
    if arguments.avx2:
        # ONNX Runtime has no such switch.
        os.environ["ONEDNN_MAX_CPU_ISA"] = "AVX2"
        show(net_rows({"OpenVINO": peers.on_openvino}, "--kernel", "avx2"), arguments.rounds)
        return
    print(f"Ours: {ours.lines('bench', 'net-tiny', '--seconds', 0)[0]['device']}.\n")
    show(job_rows() + net_rows(peers.RUNTIMES) + sampler_rows() + thread_rows(), arguments.rounds)
    start = statistics.median(ours.whole_run("locate", inputs.PHOTO) for _ in range(arguments.rounds))
    memory = ours.peak_megabytes("--camera", inputs.mjpeg_frames())
    print("\n| the whole process | ours |\n| --- | --- |")
    print(f"| start to the first answer and exit | {short(start)} ms |")
    print(f"| peak memory while tracking 1080p | {memory:.0f} MB |")


if __name__ == "__main__":
    main()
