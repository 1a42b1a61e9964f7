"""MiniLM, from which all word vectors come. Only training and the dictionary's builder run it."""

import os
from pathlib import Path

import numpy as np
from jaxtyping import Float

from cross3dvg.errors import InputError
from cross3dvg.hub import DownloadError, HubFile
from cross3dvg.models.runtime import OnnxNetwork

ENCODER, REVISION = "Xenova/all-MiniLM-L6-v2", "751bff37182d3f1213fa05d7196b954e230abad9"
ENCODER_FILES = ("onnx/model_quantized.onnx", "tokenizer.json")
ENCODER_VARIABLE = "CROSS3DVG_TEXT_ENCODER"


class TextEncoder:
    """From the folder that ENCODER_VARIABLE names, or else from Hugging Face."""

    def __init__(self) -> None:
        from tokenizers import Tokenizer

        folder = os.environ.get(ENCODER_VARIABLE)
        try:
            network, tokenizer = (
                Path(folder, name) if folder else HubFile(ENCODER, name, REVISION).download() for name in ENCODER_FILES
            )
        except DownloadError as error:
            raise InputError(f"{error}. Connect once, or set {ENCODER_VARIABLE} to a folder with a copy") from error
        if not (network.is_file() and tokenizer.is_file()):
            raise InputError(f"{ENCODER_VARIABLE}={folder}: the folder must hold {' and '.join(ENCODER_FILES)}")
        self._network = OnnxNetwork(network)
        self.tokenizer = Tokenizer.from_file(str(tokenizer))
        self.tokenizer.no_padding()

    def embed(self, phrase: str) -> Float[np.ndarray, " width"]:
        ids = np.array([self.tokenizer.encode(phrase).ids])
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        vector = self._network(inputs)["last_hidden_state"][0].mean(0)
        return vector / np.linalg.norm(vector)
