"""Writes OpenAI's Whisper, as Hugging Face has it, in the layout that whisper.cpp loads.

Usage: whisper_to_ggml.py FOLDER OUT
"""

import json
import re
import struct
import sys
from pathlib import Path
from typing import Any

import numpy
from safetensors.numpy import load_file

MAGIC = 0x67676D6C
SIZES = """vocab_size max_source_positions d_model encoder_attention_heads encoder_layers
max_target_positions d_model decoder_attention_heads decoder_layers num_mel_bins""".split()
# These are applied in their order.
RENAMINGS = [
    (r"^model\.", ""),
    ("layers", "blocks"),
    ("self_attn_layer_norm", "attn_ln"),
    ("encoder_attn_layer_norm", "cross_attn_ln"),
    ("final_layer_norm", "mlp_ln"),
    ("self_attn", "attn"),
    ("encoder_attn", "cross_attn"),
    ("q_proj", "query"),
    ("k_proj", "key"),
    ("v_proj", "value"),
    ("out_proj", "out"),
    ("fc1", "mlp.0"),
    ("fc2", "mlp.2"),
    ("encoder.layer_norm", "encoder.ln_post"),
    ("decoder.layer_norm", "decoder.ln"),
    ("embed_positions.weight", "positional_embedding"),
    ("embed_tokens", "token_embedding"),
]


def integers(*values: int) -> bytes:
    return struct.pack(f"<{len(values)}i", *values)


def vocabulary(numbers: dict[str, int]) -> bytes:
    """The vocabulary spells each byte as a printable character."""
    plain = [*range(33, 127), *range(161, 173), *range(174, 256)]
    others = [byte for byte in range(256) if byte not in plain]
    byte_of = {chr(byte): byte for byte in plain} | {chr(256 + index): byte for index, byte in enumerate(others)}
    words = sorted(numbers, key=numbers.__getitem__)
    return integers(len(words)) + b"".join(integers(len(word)) + bytes(byte_of[x] for x in word) for word in words)


def tensor(name: str, values: numpy.ndarray) -> bytes:
    for old, new in RENAMINGS:
        name = re.sub(old, new, name)
    is_half = values.ndim > 1 and "positional" not in name
    if re.search(r"conv\d.bias", name):
        values = values[:, None]
    head = integers(values.ndim, len(name), is_half, *values.shape[::-1])
    return head + name.encode() + values.astype("<f2" if is_half else "<f4").tobytes()


def convert(folder: Path, out: Path) -> None:
    def read(name: str) -> Any:
        return json.loads((folder / f"{name}.json").read_text(encoding="utf-8"))

    filters = numpy.array(read("preprocessor_config")["mel_filters"], "<f4")
    parts = [integers(MAGIC, *(read("config")[key] for key in SIZES), 1)]
    parts += [integers(*filters.shape), filters.tobytes(), vocabulary(read("vocab"))]
    parts += [tensor(name, values) for name, values in load_file(folder / "model.safetensors").items()]
    out.write_bytes(b"".join(parts))


convert(Path(sys.argv[1]), Path(sys.argv[2]))
