"""Write the graph of SigLIP's image tower, which holds only the names of its weights.

    python scripts/appearance/graphs.py

Two things make it faster than the published network. Its products are 8-bit, and alike tokens are merged as in "Token
Merging: Your ViT But Faster" (Bolya et al., 2023). Its pooling head takes a focus, a weight for each patch, and gives a
vector for each focus, so that one pass serves all the objects in a picture.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from cross3dvg.models import siglip
from cross3dvg.models.default.files import read_weights

LAYERS, HEADS = 12, 12
MERGES = {5: 48, 6: 40, 7: 28, 8: 20}
"""After the attention of each of these layers, this many tokens are merged into others. Earlier merges spoil names."""
CONTRIBUTED = ("DynamicQuantizeMatMul", "FastGelu", "MultiHeadAttention")


class Graph:
    def __init__(self, weights: Mapping[str, np.ndarray]) -> None:
        self.weights, self.nodes, self.constants = weights, [], []
        self.mergers: list[str] = []
        """For each merge, a matrix of which new token holds which old one."""

    def op(self, kind: str, *inputs: str | np.ndarray, outputs: int = 1, **attributes: Any) -> Any:
        names = [f"{len(self.nodes)}.{output}" for output in range(outputs)]
        domain = "com.microsoft" if kind in CONTRIBUTED else None
        self.nodes.append(helper.make_node(kind, list(map(self._named, inputs)), names, domain=domain, **attributes))
        return names[0] if outputs == 1 else names

    def linear(self, tokens: str, name: str, has_bias: bool = True) -> str:
        bias = f"{name}.bias" if has_bias else ""
        return self.op("DynamicQuantizeMatMul", tokens, f"{name}.weight", f"{name}.weight.scales", "", bias)

    def normed(self, tokens: str, name: str) -> str:
        return self.op("LayerNormalization", tokens, f"{name}.weight", f"{name}.bias", epsilon=1e-6)

    def mlp(self, tokens: str, name: str) -> str:
        """A few tokens are huge here and would leave the others no steps, so each is scaled by its own peak."""
        hidden = self.op("FastGelu", self.linear(tokens, f"{name}.fc1"))
        peaks = self.op("Max", self.op("ReduceMax", hidden, axes=[-1]), np.float32([0.5]))
        product = self.linear(self.op("Div", hidden, peaks), f"{name}.fc2", has_bias=False)
        return self.op("Add", self.op("Mul", product, peaks), f"{name}.fc2.bias")

    def attention(self, queries: str, tokens: str, name: str, counts: str | None) -> tuple[str, str]:
        """And the keys. `counts` says how many tokens each one counts for, to each query."""
        keys, values = (self.linear(tokens, f"{name}.{part}_proj") for part in "kv")
        bias = [] if counts is None else ["", "", self.op("Log", counts)]
        mixed = self.op("MultiHeadAttention", queries, keys, values, *bias, num_heads=HEADS)
        return self.linear(mixed, f"{name}.out_proj"), keys

    def blocks(self, tokens: str, count: int, merges: Mapping[int, int]) -> str:
        """A merged token counts for as many as it holds."""
        sizes = None
        for layer in range(LAYERS):
            name = f"encoder.layers.{layer}"
            normed = self.normed(tokens, f"{name}.layer_norm1")
            queries = self.linear(normed, f"{name}.self_attn.q_proj")
            counts = sizes and self.op("Expand", sizes, np.array([1, 1, count, 1]))
            mixed, keys = self.attention(queries, normed, f"{name}.self_attn", counts)
            tokens = self.op("Add", tokens, mixed)
            if layer in merges:
                tokens, sizes = self.merged(tokens, keys, sizes or np.ones(count, np.float32), count, merges[layer])
                count -= merges[layer]
            tokens = self.op("Add", tokens, self.mlp(self.normed(tokens, f"{name}.layer_norm2"), f"{name}.mlp"))
        return tokens

    def merged(self, tokens: str, keys: str, sizes: str | np.ndarray, count: int, fewer: int) -> tuple[str, str]:
        """Each even token finds the odd one with the most alike keys, and the `fewer` closest join theirs."""
        even, odd = np.arange(0, count, 2), np.arange(1, count, 2)
        keys = self.op("ReduceMean", self.op("Reshape", keys, np.array([count, HEADS, -1])), axes=[1], keepdims=0)
        keys = self.op("LpNormalization", keys)
        likeness = self.op("Gemm", self.op("Gather", keys, even), self.op("Gather", keys, odd), transB=1)
        best = self.op("ReduceMax", likeness, axes=[1], keepdims=0)
        order = self.op("TopK", best, np.array([len(even)]), outputs=2)[1]
        rank = self.op("ScatterElements", even, order, np.arange(len(even)))
        partner = self.op("ArgMax", likeness, axis=1, keepdims=0)
        joins = self.op("Less", rank, np.array(fewer))
        places = self.op("Where", joins, partner, self.op("Add", rank, np.array(len(odd) - fewer)))
        places = self.op("Concat", places, np.arange(len(odd)), axis=0)
        places = self.op("Gather", places, np.argsort(np.concatenate([even, odd])))
        holds = self.op("Equal", np.arange(count - fewer)[:, None], places)
        self.mergers.append(self.op("Cast", holds, to=onnx.TensorProto.FLOAT))
        held = self.op("Mul", self.mergers[-1], sizes)
        totals = self.op("ReduceSum", held, np.array([1]))
        return self.op("MatMul", self.op("Div", held, totals), tokens), self.op("Reshape", totals, np.array([-1]))

    def serialised(self, inputs: Mapping[str, list[int | str]], vectors: str) -> bytes:
        self.nodes.append(helper.make_node("Identity", [vectors], ["vectors"]))
        for name, values in self.weights.items():
            tensor = onnx.TensorProto(name=name, dims=values.shape, data_location=onnx.TensorProto.EXTERNAL)
            tensor.data_type = helper.np_dtype_to_tensor_dtype(values.dtype)
            tensor.external_data.add(key="location", value="weights")
            self.constants.append(tensor)
        given = [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape) for name, shape in inputs.items()]
        result = helper.make_tensor_value_info("vectors", onnx.TensorProto.FLOAT, [1, "objects", siglip.WIDTH])
        graph = helper.make_graph(self.nodes, "siglip", given, [result], self.constants)
        sets = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
        return helper.make_model(graph, opset_imports=sets, ir_version=9).SerializeToString()

    def _named(self, value: str | np.ndarray) -> str:
        if isinstance(value, str):
            return value
        self.constants.append(numpy_helper.from_array(value, f"constant.{len(self.constants)}"))
        return self.constants[-1].name


def image_graph(weights: Mapping[str, np.ndarray], merges: Mapping[int, int] = MERGES) -> bytes:
    graph, count = Graph(weights), len(weights["places"])
    tokens = graph.blocks(graph.op("Add", graph.op("MatMul", "pixels", "patches"), "places"), count, merges)
    focus = "focus"
    for merger in graph.mergers:
        focus = graph.op("Gemm", focus, merger, transB=1)
    shape = graph.op("Concat", np.array([1]), graph.op("Shape", "focus", end=1), np.array([1]), axis=0)
    queries, counts = graph.op("Expand", "query", shape), graph.op("Unsqueeze", focus, np.array([0, 1]))
    pooled, _ = graph.attention(queries, graph.normed(tokens, "post_layernorm"), "head.attention", counts)
    vectors = graph.op("Add", pooled, graph.mlp(graph.normed(pooled, "head.layernorm"), "head.mlp"))
    return graph.serialised({"pixels": [1, count, siglip.WIDTH], "focus": ["objects", count]}, vectors)


if __name__ == "__main__":
    siglip.GRAPH.write_bytes(image_graph(siglip.image_weights(read_weights(siglip.WHOLE.download(), siglip.PREFIX))))
