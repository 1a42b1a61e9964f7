"""Write the text vectors that stand in for SigLIP's text tower, and the map into them from our own word vectors.

    python scripts/appearance/text_vectors.py

It downloads the whole model (1.5 GB). Texts that it has embedded before are cached.
"""

import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from graphs import Graph
from tokenizers import Tokenizer

from cross3dvg import Grounder, hub
from cross3dvg.grounding.appearance.encoders import TEXTS
from cross3dvg.grounding.appearance.vocabulary import CARRIERS, caption, vocabulary
from cross3dvg.models import siglip
from cross3dvg.models.default.files import read_weights
from cross3dvg.models.runtime import OnnxNetwork
from cross3dvg.progress import track

CACHE = hub.cache_folder() / siglip.SIGLIP / siglip.REVISION / "captions.npz"
RIDGES = (0.1, 0.3, 1.0, 3.0)


def embedded(texts: Sequence[str]) -> np.ndarray:
    known = dict(zip(*np.load(CACHE).values(), strict=True)) if CACHE.is_file() else {}
    if missing := [text for text in dict.fromkeys(texts) if text not in known]:
        known |= dict(zip(missing, run_text_tower(missing), strict=True))
        CACHE.parent.mkdir(parents=True, exist_ok=True)
        np.savez(CACHE, list(known), list(known.values()))
    return np.array([known[text] for text in texts])


def run_text_tower(texts: Sequence[str]) -> np.ndarray:
    tokenizer = Tokenizer.from_file(str(hub.HubFile(siglip.SIGLIP, "tokenizer.json", siglip.REVISION).download()))
    stored = read_weights(siglip.WHOLE.download(), "text_model.")
    tensors = {name.removeprefix("text_model."): values for name, values in stored.items()}
    words, places = (tensors.pop(f"embeddings.{part}_embedding.weight") for part in ("token", "position"))
    graph = Graph(siglip.quantised(tensors))
    last = graph.op("Gather", graph.blocks("tokens", len(places), {}), np.array([-1]), axis=1)
    vector = graph.linear(graph.normed(last, "final_layer_norm"), "head")
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "text.onnx")).write_bytes(graph.serialised({"tokens": [1, *places.shape]}, vector))
        network = OnnxNetwork(path, graph.weights)
    inputs = ({"tokens": (words[tokenizer.encode(text).ids] + places)[None]} for text in track(texts, "Embedding"))
    vectors = np.array([network(tokens)["vectors"].ravel() for tokens in inputs])
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def fitted_map(words: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Ridge regression, as strong as best predicts each name's vector from the other names."""
    fits = []
    for ridge in RIDGES:
        solver = np.linalg.solve(words.T @ words + ridge * np.eye(words.shape[1]), words.T)
        leverage = np.einsum("ij,ji->i", words, solver)[:, None]
        left_out = (words @ (solver @ offsets) - leverage * offsets) / (1 - leverage)
        cosines = left_out @ (offsets / np.linalg.norm(offsets, axis=1, keepdims=True)).T
        ranks = (cosines > cosines.diagonal()[:, None]).sum(1)
        print(f"ridge {ridge}: a name left out is among the 5 nearest of {len(words)} for {(ranks < 5).mean():.0%}")
        fits.append((np.square(left_out - offsets).sum(), solver @ offsets))
    return min(fits, key=lambda fit: fit[0])[1]


def main() -> None:
    names, qualities = [*vocabulary().names, *vocabulary().rare], vocabulary().qualities
    vectors = embedded([caption(name) for name in names])
    carried = embedded([caption(f"{quality} {name}") for quality in qualities for name in CARRIERS])
    added = carried.reshape(len(qualities), len(CARRIERS), -1) - embedded([caption(name) for name in CARRIERS])
    mean = vectors.mean(0)
    words = Grounder.load(appearance=False).model.localiser.lexicon.vectors(names)
    arrays = {
        "names_vectors": vectors - mean,
        "qualities_vectors": added.mean(1),
        "map": fitted_map(words, vectors - mean),
    }
    np.savez(TEXTS, names=names, qualities=qualities, mean=mean, **{key: np.float16(arrays[key]) for key in arrays})


if __name__ == "__main__":
    main()
