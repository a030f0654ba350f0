"""What users would otherwise run, each on one thread. A peer is a call that takes the number of its run."""

import statistics
import time
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
import onnxruntime
import openvino
from numpy.typing import NDArray

import inputs

Peer = Callable[[int], object]
Infer = Callable[..., object]

NORMALISE = cv2.dnn.Image2BlobParams(scalefactor=(1 / 58.4, 1 / 57.1, 1 / 57.4), mean=(123.7, 116.3, 103.5))

cv2.setNumThreads(1)


def milliseconds(peer: Peer, seconds: float = 0.1) -> float:
    """The median run, after one that is not timed."""
    peer(0)
    times: list[float] = []
    while sum(times) < seconds:
        started = time.perf_counter()
        peer(len(times) + 1)
        times.append(time.perf_counter() - started)
    return 1e3 * statistics.median(times)


def on_onnx_runtime(model: Path) -> Infer:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model, options)
    names = [port.name for port in session.get_inputs()]
    return lambda *tensors: session.run(None, dict(zip(names, tensors, strict=True)))


def on_openvino(model: Path) -> Infer:
    # Left alone, it computes in 16 bits where the processor can.
    settings = {"INFERENCE_NUM_THREADS": 1, "PERFORMANCE_HINT": "LATENCY", "INFERENCE_PRECISION_HINT": "f32"}
    request = (
        openvino.Core().compile_model(model, "CPU", settings | {"ENABLE_CPU_PINNING": False}).create_infer_request()
    )
    return lambda *tensors: request.infer(tensors, share_inputs=True, share_outputs=True)


RUNTIMES = {"ONNX Runtime": on_onnx_runtime, "OpenVINO": on_openvino}


def net(infer: Infer, retina: str) -> Peer:
    glimpse = inputs.noise(1, 3, *inputs.RETINAS[retina])
    return lambda _: infer(glimpse)


def nanotrack(folder: Path, runtime: str) -> Peer:
    """A frame's two nets: the backbone on its crop, and the head. Cropping and decoding are left out, in its favour."""
    backbone, head = (RUNTIMES[runtime](folder / f"nanotrack_{part}_sim.onnx") for part in ("backbone", "head"))
    crop, features = inputs.noise(1, 3, 255, 255), (inputs.noise(1, 48, 8, 8), inputs.noise(1, 48, 16, 16))
    return lambda _: (backbone(crop), head(*features))


def yuyv_frame() -> NDArray[np.uint8]:
    return np.asarray(cv2.cvtColor(inputs.scene(1920, 1080), cv2.COLOR_BGR2YUV_YUYV), np.uint8)


def log_polar(picture: cv2.typing.MatLike, rings: int, wedges: int, run: int) -> cv2.typing.MatLike:
    """Around the fixations of `roving` in src/cli/bench/work.rs."""
    height, width = picture.shape[:2]
    centre = (width * (0.4 + 0.002 * (run * 37 % 100)), height * (0.4 + 0.002 * (run * 61 % 100)))
    flags = cv2.WARP_POLAR_LOG | cv2.INTER_LINEAR | cv2.WARP_FILL_OUTLIERS
    return cv2.warpPolar(picture, (rings, wedges), centre, height / 2, flags)


def warp_polar() -> Peer:
    picture = inputs.scene(640, 480)
    return lambda run: log_polar(picture, 224, 224, run)


def convert_warp_normalise() -> Peer:
    frame, (rings, wedges) = yuyv_frame(), inputs.RETINAS["wide"]
    rgb = cv2.cvtColor(frame, cv2.COLOR_YUV2RGB_YUYV)
    return lambda run: cv2.dnn.blobFromImageWithParams(
        log_polar(cv2.cvtColor(frame, cv2.COLOR_YUV2RGB_YUYV, rgb), rings, wedges, run), NORMALISE
    )


def detect(infer: Infer, picture: cv2.typing.MatLike) -> object:
    """YOLO's letterbox and its net. The suppression of overlapping boxes is left out, in the peer's favour."""
    (rows, columns), (height, width) = inputs.YOLO_INPUT, picture.shape[:2]
    scale = min(rows / height, columns / width)
    small = cv2.resize(picture, None, fx=scale, fy=scale)
    boxed = cv2.copyMakeBorder(small, 0, rows - small.shape[0], 0, columns - small.shape[1], cv2.BORDER_CONSTANT)
    return infer(cv2.dnn.blobFromImage(boxed, 1 / 255))


def detect_in_yuyv(infer: Infer) -> Peer:
    frame = yuyv_frame()
    rgb = cv2.cvtColor(frame, cv2.COLOR_YUV2RGB_YUYV)
    return lambda _: detect(infer, cv2.cvtColor(frame, cv2.COLOR_YUV2RGB_YUYV, rgb))


def detect_in_files(infer: Infer, files: list[Path]) -> Peer:
    def peer(run: int) -> object:
        picture = cv2.imread(str(files[run % len(files)]), cv2.IMREAD_COLOR_RGB)
        assert picture is not None
        return detect(infer, picture)

    return peer
