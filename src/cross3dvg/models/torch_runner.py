"""Run the torch networks where inference would run their exports."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import nn


def torch_runner(networks: nn.Module) -> Callable[[str, dict[str, Any]], dict[str, np.ndarray]]:
    @torch.no_grad()
    def run(name: str, inputs: dict[str, Any]) -> dict[str, np.ndarray]:
        network = getattr(networks, name)
        outputs = network(*(torch.as_tensor(inputs[key]) for key in inspect.signature(network.forward).parameters))
        return {key: values.numpy() for key, values in outputs.items()}

    return run
