"""The default embedder: all-MiniLM-L6-v2, quantized, on this machine's CPU."""

import functools
import os
import threading
from collections.abc import Sequence
from typing import Any

import numpy as np
import regex
from numpy.typing import NDArray

from bethink import forks
from bethink.errors import ModelUnavailableError

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"

_WIDTH = 384
_TOKENS = 256  # the most that the model was published for
_FOREIGN_LETTER = regex.compile(r"[\p{L}--\p{Latin}]", regex.V1)
_LETTER = regex.compile(r"\p{L}")
_loading = threading.Lock()


class MiniLM:
    """Fetches 23 MB from Hugging Face at first use, then needs no network. One copy serves the whole process."""

    name = f"{REPOSITORY}@{REVISION[:7]}"

    def __call__(self, texts: Sequence[str]) -> NDArray[np.float32]:
        # One at a time: the model quantizes across a batch, so that one text would change another's vector.
        return np.array([_embed(text) for text in texts], np.float32)


def _embed(text: str) -> Any:
    if not text.isascii() and 2 * len(_FOREIGN_LETTER.findall(text)) > len(_LETTER.findall(text)):
        return np.zeros(_WIDTH)  # to this model all texts in one foreign script look alike; their words decide
    with forks.postponed():
        with _loading:
            tokenizer, session = _load()
        ids = np.array([tokenizer.encode(text).ids], np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        return session.run(None, inputs)[0][0].mean(axis=0)


@functools.cache
def _load() -> tuple[Any, Any]:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # else onnxruntime reports to its makers
    import onnxruntime
    from tokenizers import Tokenizer, Truncation

    tokenizer = Tokenizer.from_file(_fetch("tokenizer.json"))
    tokenizer.padding, tokenizer.truncation = None, Truncation(max_length=_TOKENS)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # a pool gains little on short texts, spins while idle, and dies in a fork
    model = _fetch("onnx/model_quantized.onnx")
    return tokenizer.compile(), onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def _fetch(file: str) -> str:
    from huggingface_hub import hf_hub_download

    try:
        return hf_hub_download(REPOSITORY, file, revision=REVISION)  # with a commit, a cached file costs no request
    except OSError as error:
        raise ModelUnavailableError(
            f"Cannot fetch {REPOSITORY} from huggingface.co ({type(error).__name__}). "
            "Allow one download, or point HF_HOME at a cache that holds it."
        ) from error
