"""The optimisation loop, and the export of a trained network."""

import io
import time
from collections.abc import Callable

import numpy as np
import onnx
import torch
from onnx import numpy_helper
from torch import Tensor, nn

from ildcad.learning.network import Network


def optimise(
    network: nn.Module, batch_loss: Callable[[], Tensor], steps: int, rate: float, trunk_share: float = 1
) -> None:
    """AdamW over one cycle. The pretrained trunk learns at ``trunk_share`` of the rate."""
    trained = {name: value for name, value in network.named_parameters() if value.requires_grad}
    groups = [
        {"params": [value for name, value in trained.items() if name.startswith("trunk") == is_trunk]}
        for is_trunk in (True, False)
    ]
    optimiser = torch.optim.AdamW(groups, weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, [rate * trunk_share, rate], steps, pct_start=0.1)
    network.train()
    losses = []
    for step in range(1, steps + 1):
        loss = batch_loss()
        optimiser.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(trained.values(), 2.0)
        optimiser.step()
        schedule.step()
        losses.append(loss.item())
        if step % 50 == 0:
            print(f"step {step}/{steps}  loss {np.mean(losses[-50:]):.4f}  CPU {time.process_time():.0f} s", flush=True)
    network.eval()


def half_precision() -> torch.autocast:
    return torch.autocast("cpu", torch.bfloat16)


def exported(network: nn.Module, inputs: dict[str, Tensor]) -> Network:
    """The network as ONNX. Large weights are stored in half precision, and widened when the model is loaded."""
    buffer = io.BytesIO()
    torch.onnx.export(network.eval(), tuple(inputs.values()), buffer, input_names=list(inputs), dynamo=False)
    model = onnx.load_from_string(buffer.getvalue())
    for weights in model.graph.initializer:
        values, name = numpy_helper.to_array(weights), weights.name
        if values.dtype == np.float32 and values.size > 1000:
            weights.CopyFrom(numpy_helper.from_array(values.astype(np.float16), f"{name}.half"))
            model.graph.node.insert(0, onnx.helper.make_node("Cast", [weights.name], [name], to=onnx.TensorProto.FLOAT))
    for node in model.graph.node:
        node.doc_string = ""
    return Network(np.frombuffer(model.SerializeToString(), np.uint8))
