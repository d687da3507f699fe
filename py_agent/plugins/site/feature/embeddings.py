"""Finds an embedding model's files, and embeds passages with it. It needs the extra `embeddings`.

`web/src/embedder/main.ts` embeds a query in the same way.
"""

import hashlib
import sqlite3
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from functools import cached_property
from pathlib import Path

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer, Truncation

from py_agent.errors import UsageError
from py_agent.feature import cache_folder

_Track = Callable[[Sequence[str], str], Iterable[str]]

#: The smallest first, since visitors download it.
_MODEL_FILES = (
    "onnx/model_quantized.onnx",
    "model_quantized.onnx",
    "onnx/model_quint8_avx2.onnx",
    "onnx/model.onnx",
    "model.onnx",
)
_MOST_TOKENS = 256


class EmbeddingModel:
    """A vector is the mean of a text's tokens', as signed bytes."""

    def __init__(self, name: str, beside: Path) -> None:
        """`name` is a folder, from `beside`, or a repository on Hugging Face."""
        self._name = name
        self._beside = beside
        self.tokenizer = self._first_of(["tokenizer.json"])
        self.onnx = self._first_of(_MODEL_FILES)

    def embed_all(self, texts: Sequence[str], track: _Track) -> list[bytes]:
        """A text that this model has embedded before comes from the cache."""
        digest = hashlib.sha256(self.onnx + self.tokenizer).hexdigest()[:16]
        path = cache_folder() / "embeddings" / f"{digest}-{_MOST_TOKENS}.sqlite"
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with closing(sqlite3.connect(path, timeout=60, isolation_level=None)) as cache:
                return self._through(cache, texts, track)
        except sqlite3.Error as error:
            raise UsageError(f"The cache {path} cannot be used ({error}). Delete it.") from None

    def nearest(self, query: str, vectors: bytes, count: int) -> list[tuple[int, float]]:
        wanted = np.frombuffer(self._embed(query), np.int8).astype(np.float32)
        rows = np.frombuffer(vectors, np.int8).reshape(-1, len(wanted)).astype(np.float32)
        lengths = np.linalg.norm(rows, axis=1) * np.linalg.norm(wanted)
        cosines = rows @ wanted / np.maximum(lengths, 1)
        return [(int(n), float(cosines[n])) for n in np.argsort(-cosines, kind="stable")[:count]]

    def _through(
        self, cache: sqlite3.Connection, texts: Sequence[str], track: _Track
    ) -> list[bytes]:
        cache.execute("PRAGMA synchronous = OFF")
        cache.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB)")
        keys = {text: hashlib.sha256(text.encode()).digest() for text in texts}
        vectors = {}
        for text, key in keys.items():
            for (vector,) in cache.execute("SELECT vector FROM vectors WHERE key = ?", [key]):
                vectors[text] = vector
        for text in track([text for text in keys if text not in vectors], "Embedding passages"):
            vectors[text] = self._embed(text)
            cache.execute("REPLACE INTO vectors VALUES (?, ?)", [keys[text], vectors[text]])
        return [vectors[text] for text in texts]

    def _embed(self, text: str) -> bytes:
        """One at a time: in a quantised model, a batch changes the result for each of its texts."""
        if not text:
            return bytes(len(self._embed(".")))
        try:
            ids = np.array([self._encode(text)], np.int64)
            given = {"input_ids": ids, "attention_mask": np.ones_like(ids)}
            names = [each.name for each in self._session.get_inputs()]
            inputs = {name: given.get(name, np.zeros_like(ids)) for name in names}
            [[tokens], *_] = self._session.run(None, inputs)
        except Exception as error:
            raise UsageError(f"embeddings: {self._name} cannot embed a text: {error}") from None
        if tokens.ndim != 2:
            raise UsageError(f"embeddings: {self._name} does not give a vector for each token.")
        mean = tokens.mean(axis=0)
        return bytes(np.round(mean * 127 / np.abs(mean).max()).astype(np.int8))

    @cached_property
    def _encode(self) -> Callable[[str], list[int]]:
        tokenizer = Tokenizer.from_str(self.tokenizer.decode())
        tokenizer.padding, tokenizer.truncation = None, Truncation(max_length=_MOST_TOKENS)
        compiled = tokenizer.compile()
        return lambda text: compiled.encode(text).ids

    @cached_property
    def _session(self) -> onnxruntime.InferenceSession:
        return onnxruntime.InferenceSession(self.onnx, providers=["CPUExecutionProvider"])

    def _first_of(self, names: Sequence[str]) -> bytes:
        for path in filter(None, map(self._find, names)):
            if (data := path.read_bytes()).startswith(b"version https://git-lfs"):
                raise UsageError(f"embeddings: {path} is a Git LFS pointer. Run `git lfs pull`.")
            return data
        raise UsageError(f"embeddings: {self._name} has no {' or '.join(names)}.")

    def _find(self, file: str) -> Path | None:
        if (folder := self._beside / self._name).is_dir():
            return folder / file if (folder / file).is_file() else None
        try:
            return Path(hf_hub_download(self._name, file))
        except Exception as error:
            if file in _MODEL_FILES:
                return None  # The tokenizer has shown that the repository is there.
            reason = str(error).strip().partition("\n")[0]
            raise UsageError(
                f"embeddings: {self._name} is not a folder in {self._beside}, and its {file} could "
                f"not be downloaded from Hugging Face. {reason}"
            ) from None
