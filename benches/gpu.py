"""`make gpu-check`: looks of 1, 8 and 121 glimpses on the GPU, beside PyTorch in fp16 replayed as a CUDA graph.

Our times include the frame's upload and the answers' download. PyTorch's include neither.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import onnx
import torch
from torch import Tensor
from torch.nn import functional

import inputs
import ours
import peers
from table import Row, show

OCTAVES = 5

# Each takes a node's attributes, and then its inputs.
OPERATORS: dict[str, Callable[..., Tensor]] = {
    "Add": lambda _, left, right: left + right,
    "Cast": lambda _, weights: weights,
    "Concat": lambda node, *parts: torch.cat(parts, node["axis"]),
    "Conv": lambda node, x, weights, bias: functional.conv2d(x, weights, bias, node["strides"], node["pads"][:2]),
    "DepthToSpace": lambda node, x: functional.pixel_shuffle(x, node["blocksize"]),
    "Flatten": lambda _, x: x.flatten(1),
    "GlobalAveragePool": lambda _, x: x.mean((2, 3), keepdim=True),
    "Identity": lambda _, x: x,
    "MaxPool": lambda node, x: functional.max_pool2d(x, node["kernel_shape"], node["strides"], node["pads"][:2]),
    "Relu": lambda _, x: x.relu(),
    "Slice": lambda _, x, start, end, _axis: x[..., start:end],
}


def net(device: str) -> Callable[[Tensor], list[Tensor]]:
    graph = inputs.with_outputs(["logits", "maps"]).graph
    constants: dict[str, Any] = {}
    for constant in graph.initializer:
        tensor = torch.tensor(onnx.numpy_helper.to_array(constant), device=device)
        if tensor.dim() == 4:
            tensor = tensor.contiguous(memory_format=torch.channels_last)
        constants[constant.name] = tensor.half() if tensor.is_floating_point() else tensor.item()

    def run(glimpses: Tensor) -> list[Tensor]:
        values = constants | {"glimpse": glimpses.half().contiguous(memory_format=torch.channels_last)}
        for node in graph.node:
            attributes = {attribute.name: onnx.helper.get_attribute_value(attribute) for attribute in node.attribute}
            values[node.output[0]] = OPERATORS[node.op_type](attributes, *(values[name] for name in node.input))
        return [values[output.name] for output in graph.output]

    return run


def look(glimpses: int, device: str) -> Callable[[], list[Tensor]]:
    """Each sample is the mean of 2 x 2 bilinear reads."""
    rings, wedges = (2 * side for side in inputs.RETINAS["wide"])
    radii = 2 ** (-OCTAVES * (torch.arange(rings, device=device) + 0.5) / rings)
    angles = math.tau * (torch.arange(wedges, device=device) + 0.5) / wedges
    offsets = radii[:, None, None] * torch.stack([0.75 * angles.cos(), angles.sin()], -1)
    centres = 0.4 * torch.rand(glimpses, 1, 1, 2, device=device) - 0.2
    frame, infer = torch.randn(1, 3, 480, 640, device=device).expand(glimpses, -1, -1, -1), net(device)
    return lambda: infer(
        functional.avg_pool2d(functional.grid_sample(frame, centres + offsets, align_corners=False), 2)
    )


def replayed(work: Callable[[], object]) -> peers.Peer:
    # cuDNN picks its kernels in the first runs, which a capture must not contain.
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda.synchronize()
        for _ in range(3):
            work()
    torch.cuda.synchronize()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        work()

    def peer(_run: int) -> object:
        graph.replay()
        torch.cuda.synchronize()
        # Returned, so that the tensors that the graph reads stay alive.
        return work

    return peer


def main() -> None:
    if not torch.cuda.is_available():
        raise SystemExit("this PyTorch finds no GPU; `fovea-edge bench --device cuda` times our side alone")
    torch.backends.cudnn.benchmark = True
    rows = []
    for glimpses in (1, 8, 121):
        peer = partial(peers.milliseconds, replayed(look(glimpses, "cuda")))
        own = partial(ours.bench, f"look-{glimpses}", device="cuda")
        rows.append(Row(f"wide glimpses: {glimpses}", own, {"PyTorch fp16, CUDA graph": peer}))
    print(f"{torch.cuda.get_device_name()}\n")
    show(rows, rounds=5)


if __name__ == "__main__":
    main()
