"""Search by meaning, with a local sentence-embedding model. It needs the `semantic` extra."""

import hashlib
import heapq
import os
import zlib
from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import lru_cache

from wadachi.errors import WadachiError
from wadachi.recall.hits import state_lines
from wadachi.records.model import Record
from wadachi.resources import install_command
from wadachi.storage.cache.indexes import Vectors
from wadachi.storage.cache.search_text import own_title
from wadachi.storage.cache.view import Entry, Filter
from wadachi.storage.sources import Source

os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")  # The hub's client reads it as it loads.
try:
    import huggingface_hub as hub
    import numpy as np
    import onnxruntime
    from huggingface_hub.errors import EntryNotFoundError, LocalEntryNotFoundError
    from numpy.typing import NDArray
    from tokenizers import Tokenizer, Truncation
except ImportError as error:
    raise WadachiError(
        f"Search by meaning needs the `semantic` extra ({error}).",
        f"Install it with `{install_command('semantic')}`.",
        code="missing_extra",
    ) from None

Vector = NDArray[np.float32]
Scores = dict[Entry, float]

_DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
_WEIGHTS = ("onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx")
_CHOOSE = (
    "WADACHI_MODEL may name a Hugging Face model, or a folder with tokenizer.json and model.onnx."
)
_PASSAGE_TOKENS, _PASSAGE_WORDS, _MOST_PASSAGES = 256, 120, 8
_MEANING_SHARE = 0.45
_ENOUGH_FOR_A_MEDIAN = 50
_UNRELATED = 0.15  # Below this cosine, a record with none of the words is not a hit.
_CLOSE = 0.4  # If even the best cosine is below this, it does not get the full score.
_POOL = 200
_AT_ONCE = 200  # Vectors are saved this often, in case of Ctrl-C.


def fused(
    stores: Sequence[Source], text: str, where: Filter, by_words: list[Scores]
) -> Iterator[Scores]:
    """Each store's scores by words, blended with its scores by meaning, both from 0 to 1."""
    model = load_model()
    wanted = model.embed(text)
    by_meaning = [_cosines(store, model, wanted, store.narrowed(where)) for store in stores]
    every = sorted(cosine for own in by_meaning for cosine in own.values())
    usual = max(every[len(every) // 2], 0) if len(every) >= _ENOUGH_FOR_A_MEDIAN else 0
    top = max(_CLOSE, usual + _UNRELATED, *every[-1:])
    for words, cosines in zip(by_words, by_meaning, strict=True):
        nearest = heapq.nlargest(max(_POOL, len(words)), cosines, key=cosines.__getitem__)
        found = [*words, *(e for e in nearest if cosines[e] >= max(_UNRELATED, usual))]
        near = {e: max(cosines.get(e, 0) - usual, 0) / (top - usual) for e in found}
        yield {e: (1 - _MEANING_SHARE) * words.get(e, 0) + _MEANING_SHARE * near[e] for e in found}


def _cosines(store: Source, model: "Model", wanted: Vector, where: Filter) -> Scores:
    """How close each record is to `wanted`. Records without a vector are embedded first.

    The personal store keeps its own vectors, so that nothing of it reaches a team's clone.
    """
    workspace, found = store.workspace, Scores()
    entries = store.view.entries(where._replace(hidden=True))
    with closing(Vectors(workspace.layout, model.name, read_only=workspace.read_only)) as vectors:
        for start in range(0, len(entries), _AT_ONCE):
            keys = {entry: _key(entry) for entry in entries[start : start + _AT_ONCE]}
            known, fresh = vectors.get(keys.values()), {}
            for done, (entry, key) in enumerate(keys.items(), start):
                for record in () if key in known else store.view.load([entry]):
                    workspace.progress("Embedding records", done, len(entries))
                    known[key] = fresh[key] = model.passages(*_text(record))
            if fresh:
                vectors.put(fresh)
            found |= {e: model.closeness(wanted, known[k]) for e, k in keys.items() if k in known}
    return found


def _key(entry: Entry) -> str:
    """Identifies the embedded text. The title is included, as it may come from the file's name."""
    return f"{entry.key}{zlib.crc32(entry.title.encode()):08x}"


def _text(record: Record) -> tuple[str, str]:
    """The title and the body to embed, without the headings that wadachi itself writes."""
    headings = {f"## {name}" for name in record.fields}
    lines = [line for line in record.body.split("\n") if line.rstrip().lower() not in headings]
    body = "\n".join([*lines, *state_lines(record.fields.get("state") or {})]).strip()
    title = own_title(record.title, body)
    return title and f"{title[:300]}.", body


class Model:
    """A loaded model. Its `name` changes with its files, so old vectors are never reused."""

    def __init__(self, weights: str, tokenizer: str) -> None:
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 4
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        described = Tokenizer.from_file(tokenizer)
        described.padding, described.truncation = None, Truncation(_PASSAGE_TOKENS)
        self._tokenizer = described.compile()
        self._session = onnxruntime.InferenceSession(weights, options, ["CPUExecutionProvider"])
        self._inputs = [port.name for port in self._session.get_inputs()]
        self._width = len(self.embed("width"))
        files = [(os.path.realpath(path), os.stat(path)) for path in (weights, tokenizer)]
        facts = [(path, found.st_size, found.st_mtime_ns) for path, found in files]
        self.name = hashlib.sha256(ascii([facts, _PASSAGE_WORDS]).encode()).hexdigest()[:16]

    def embed(self, text: str) -> Vector:
        """The text as a unit vector. In a batch, an int8 model would let texts sway each other."""
        ids = np.array([self._tokenizer.encode(text).ids], dtype=np.int64)
        known = {"input_ids": ids, "attention_mask": np.ones_like(ids)}
        feed = {name: known.get(name, np.zeros_like(ids)) for name in self._inputs}
        output = self._session.run(None, feed)[0][0]
        vector: Vector = (output.mean(axis=0) if output.ndim == 2 else output).astype(np.float32)
        return vector / np.float32(np.linalg.norm(vector) or 1)

    def passages(self, title: str, body: str) -> bytes:
        """One vector for each stretch of the body, each with the title, packed for storing."""
        words = body.split(None, _PASSAGE_WORDS * _MOST_PASSAGES)[: _PASSAGE_WORDS * _MOST_PASSAGES]
        starts = range(0, len(words) or 1, _PASSAGE_WORDS)
        texts = (" ".join([title, *words[at : at + _PASSAGE_WORDS]])[:4000] for at in starts)
        return np.array([self.embed(text) for text in texts], dtype="<f2").tobytes()

    def closeness(self, wanted: Vector, passages: bytes) -> float:
        """The cosine of the passage that is nearest to `wanted`."""
        return float(max(np.frombuffer(passages, dtype="<f2").reshape(-1, self._width) @ wanted))


def load_model() -> Model:
    """The model that the user's environment names. No file in a repository may choose it."""
    name = os.path.expanduser(os.environ.get("WADACHI_MODEL") or _DEFAULT_MODEL)
    is_folder = os.path.isdir(name) or os.path.isabs(name) or name.startswith(".")
    step, find = ("load", _in_folder) if is_folder else ("download", _from_hub)
    try:
        files, step = (find(name, *_WEIGHTS), find(name, "tokenizer.json")), "load"
        return _loaded(*files)
    except Exception as error:  # noqa: BLE001 - these libraries raise nothing narrower
        cause = str(error).strip().partition("\n")[0]
        message = f"Can't {step} the model {name}: {cause}"
        hint = f"Check the network and the name. {_CHOOSE}" if step == "download" else _CHOOSE
        raise WadachiError(message, hint, code="model_unavailable") from None


_loaded = lru_cache(maxsize=1)(Model)


def _in_folder(folder: str, *alternatives: str) -> str:
    for file in alternatives:
        if os.path.isfile(path := os.path.abspath(os.path.join(folder, file))):
            return path
    raise FileNotFoundError("there is no model in that folder.")


def _from_hub(name: str, *alternatives: str) -> str:
    """The cache is asked first, since the hub's client uses the network even for a cached file."""
    for file in alternatives:
        if isinstance(path := hub.try_to_load_from_cache(name, file), str):
            return path
    for file in alternatives:
        try:
            return str(hub.hf_hub_download(name, file))
        except LocalEntryNotFoundError:  # The hub can't be reached, so no other file will do.
            raise
        except EntryNotFoundError:
            continue
    raise FileNotFoundError(f"it has no {alternatives[-1]}.")
