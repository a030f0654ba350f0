"""The models and pictures that the comparison runs on. All are made from the checkout, under target/bench."""

import json
import shutil
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
import onnx
import onnxruntime
from numpy.typing import NDArray
from onnxruntime import quantization

FOLDER = Path("target/bench")
MODEL = Path("models/fovea.onnx")
PHOTO = Path("assets/cat.jpg")
RETINAS = {"wide": (96, 160), "narrow": (64, 128), "tiny": (32, 96)}
YOLO_INPUT = (192, 320)
FRAMES = 150
PHOTOS = 1000


def made(name: str, make: Callable[[Path], object]) -> Path:
    """Makes a file or a folder, unless it is newer than the model and than this script."""
    path = FOLDER / name
    if not path.exists() or path.stat().st_mtime < max(MODEL.stat().st_mtime, Path(__file__).stat().st_mtime):
        unfinished = path.with_name(f"unfinished-{name}")
        for stale in (path, unfinished):
            shutil.rmtree(stale, ignore_errors=True)
        make(unfinished)
        unfinished.replace(path)
    return path


def noise(*shape: int) -> NDArray[np.float32]:
    return np.random.default_rng(0).standard_normal(shape, np.float32)


def with_outputs(names: list[str]) -> onnx.ModelProto:
    return onnx.utils.Extractor(onnx.shape_inference.infer_shapes(onnx.load(MODEL))).extract_model(["glimpse"], names)


def float_net(retina: str) -> Path:
    """Our net as the peers like it best: of one size, and with its weights already widened."""

    def make(path: Path) -> None:
        model = with_outputs(["logits", "maps", "embedding"])
        for axis, length in zip(model.graph.input[0].type.tensor_type.shape.dim, (1, 3, *RETINAS[retina]), strict=True):
            axis.dim_value = length
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
        options.optimized_model_filepath = str(path)
        onnxruntime.InferenceSession(model.SerializeToString(), options)

    return made(f"{retina}.onnx", make)


def integer_net(retina: str) -> Path:
    """Statically quantised, on noise: only its speed matters."""

    class Noise(quantization.CalibrationDataReader):
        glimpses = iter([{"glimpse": noise(1, 3, *RETINAS[retina])}])

        def get_next(self) -> dict[str, NDArray[np.float32]] | None:
            return next(self.glimpses, None)

    def make(path: Path) -> None:
        unsigned = quantization.QuantType.QUInt8
        quantization.quantize_static(float_net(retina), path, Noise(), per_channel=True, activation_type=unsigned)

    return made(f"{retina}-int8.onnx", make)


def paper_net() -> Path:
    """Our ResNet-18 without its head, on the paper's retina."""

    def make(path: Path) -> None:
        model = with_outputs(["logits"])
        properties = {entry.key: entry.value for entry in onnx.load(MODEL).metadata_props}
        retina = {"rings": 224, "wedges": 224, "octaves": 5, "grid": "paper"}
        metadata = json.loads(properties["fovea-edge.metadata"]) | {"retinas": [retina], "maps": []}
        onnx.helper.set_model_props(model, properties | {"fovea-edge.metadata": json.dumps(metadata)})
        onnx.save(model, path)

    return made("paper.onnx", make)


def yolo() -> Path:
    """YOLO11n with random weights, which take the same time as trained ones."""

    def make(path: Path) -> None:
        import torch
        from ultralytics.nn.tasks import DetectionModel

        model = DetectionModel("yolo11n.yaml", verbose=False).eval().fuse(verbose=False)
        head = model.model[-1]
        head.export, head.format = True, "onnx"
        torch.onnx.export(model, (torch.zeros(1, 3, *YOLO_INPUT),), path, opset_version=17, dynamo=False)

    return made("yolo11n.onnx", make)


def scene(width: int, height: int, drift: int = 0) -> NDArray[np.uint8]:
    """The dogs before the mountains, as blue, green and red, with a sensor's noise."""
    mountains, dogs = (cv2.imdecode(np.fromfile(f"assets/{name}.jpg", np.uint8), 1) for name in ("mountains", "dogs"))
    assert mountains is not None and dogs is not None
    picture, side = cv2.resize(mountains, (width, height)), height // 2
    picture[side // 2 :, width // 3 + drift :][:side, :side] = cv2.resize(dogs[150:950], (side, side))
    grain = np.random.default_rng(drift).integers(0, 6, picture.shape, np.uint8)
    return np.asarray(cv2.add(picture, grain), np.uint8)


def large_photo() -> Path:
    return made("12-megapixels.jpg", lambda path: cv2.imwrite(str(path), scene(4000, 3000)))


def mjpeg_frames() -> Path:
    """1080p JPEGs in 4:2:2, as a webcam sends them."""

    def make(folder: Path) -> None:
        folder.mkdir()
        webcam = [cv2.IMWRITE_JPEG_QUALITY, 80, cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_422]
        for frame in range(FRAMES):
            cv2.imwrite(str(folder / f"{frame:03}.jpg"), scene(1920, 1080, 3 * frame), webcam)

    return made("frames", make)


def photo_folder() -> Path:
    def make(folder: Path) -> None:
        folder.mkdir()
        jpegs = [cv2.imencode(".jpg", scene(500, 375, 10 * drift))[1] for drift in range(10)]
        for photo in range(PHOTOS):
            jpegs[photo % len(jpegs)].tofile(folder / f"{photo:03}.jpg")

    return made("photos", make)
