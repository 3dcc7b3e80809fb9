"""What a model's config says about lengths, which a short probe cannot find out."""

import math
import re

from transformers import PreTrainedConfig

from ...rows import Row


def text_config(config: PreTrainedConfig) -> PreTrainedConfig:
    return config.get_text_config(decoder=True)


def max_length(config: PreTrainedConfig) -> float:
    """The most tokens that the model accepts. Recurrent and ALiBi models may state no limit."""
    config = text_config(config)
    keys = ("max_position_embeddings", "n_positions", "max_seq_len", "n_ctx", "seq_length")
    lengths = (getattr(config, key, None) or 0 for key in keys)
    limit = next((length for length in lengths if length > 0), math.inf)
    for rope in _rotary(config):
        if rope.get("rope_type") == "dynamic":
            return limit * rope["factor"]
        if rope.get("rope_type") == "linear":  # some state their longer length under another key
            stated = (
                getattr(config, key, 0) or 0 for key in ("max_sequence_length", "model_max_length")
            )
            return min(limit * rope["factor"], max(limit, *stated))
        if rope.get("rope_type") == "yarn" and rope.get("factor"):
            return max(limit, rope.get("original_max_position_embeddings", 0) * rope["factor"])
    return limit


def note_on_limit(config: PreTrainedConfig) -> str:
    """Linear scaling does not say whether the stated length is that before it, or after."""
    for rope in _rotary(text_config(config)):
        if rope.get("rope_type") == "linear":
            return (
                f"Its config has linear rotary scaling by {rope['factor']:g}. If it was trained "
                "on longer texts, state their length in max_position_embeddings."
            )
    return ""


def rescaled_after(config: PreTrainedConfig) -> float:
    """The length past which rotary frequencies depend on the length, so no prompt can be reused."""
    config = text_config(config)
    lengths = [math.inf]
    for rope in _rotary(config):
        if "dynamic" in rope.get("rope_type", ""):
            lengths.append(config.max_position_embeddings)
        elif rope.get("rope_type") == "longrope":
            lengths.append(rope["original_max_position_embeddings"])
    return min(lengths)


def tree_limit(config: PreTrainedConfig) -> float:
    """The most tokens that a token tree may span: it has no window and no recurrent state."""
    settings = text_config(config).to_dict()
    kinds = set(settings.get("layer_types") or settings.get("layers_block_type") or ())
    if kinds - {"full_attention", "sliding_attention", "chunked_attention", "attention"}:
        return 0
    windows = [
        size
        for key, size in settings.items()
        if re.fullmatch(r"(?!.*(layers|pattern)).*window.*|attention_chunk_size", key)
        if type(size) is int and size > 0
    ]
    return min(windows, default=math.inf)


def needs_eager_attention(config: PreTrainedConfig) -> bool:
    """Fused attention drops, or refuses, a soft cap on attention logits."""
    return bool(getattr(text_config(config), "attn_logit_softcapping", None))


def _rotary(config: PreTrainedConfig) -> list[Row]:
    rope = getattr(config, "rope_parameters", None) or {}
    return [by_layer for by_layer in rope.values() if isinstance(by_layer, dict)] or [rope]
