"""Many rows in one pass. Their texts form a tree, so every shared opening runs once.

The tree is laid out depth first and fed in pieces. A token attends to its ancestors alone, so it
cannot see another row, and only the ancestors of the next piece need to be remembered.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import Module
from torch.nn.functional import scaled_dot_product_attention
from transformers import AttentionInterface, PreTrainedModel

from ..tokens import Encoded, shared
from .architecture import text_config
from .forward import ATTENTION_CELLS, LOGIT_CELLS, Logprobs, forward, read

BUDGET = 1024  # tokens in one pass
_BLOCK = 256  # queries that attend at once on a CPU: a block skips the keys that none of them sees


class Tree(NamedTuple):
    tokens: list[int]
    depths: list[int]
    ends: list[int]  # node k's descendants are the nodes after k and before ends[k]
    routes: list[list[list[int]]]  # for each row and choice, the nodes that predict its tokens


def lay_out(rows: Sequence[Encoded]) -> Tree:
    tree = Tree([], [], [], [[[] for _ in row.choices] for row in rows])
    # Nothing reads the prediction after a choice's last token.
    texts = sorted(
        (row.context + choice[:-1], r, c)
        for r, row in enumerate(rows)
        for c, choice in enumerate(row.choices)
    )
    path: list[int] = []
    previous: list[int] = []
    for text, r, c in texts:
        common, first = shared(previous, text), len(tree.tokens)
        path[common:] = range(first, first + len(text) - common)
        tree.tokens.extend(text[common:])
        tree.depths.extend(range(common, len(text)))
        tree.ends.extend(path[common:])
        for node in path:
            tree.ends[node] = len(tree.tokens)
        tree.routes[r][c], previous = path[len(rows[r].context) - 1 :], text
    return tree


def score(
    model: PreTrainedModel, rows: Sequence[Encoded], budget: int = BUDGET, trim: bool = False
) -> Iterator[tuple[int, Logprobs]]:
    """Each row's number and scores, as it finishes. `trim` skips unread work in the last layer."""
    tree, config = lay_out(rows), text_config(model.config)
    wanted, finish = defaultdict[int, set[int]](set), {}
    for r, (row, routes) in enumerate(zip(rows, tree.routes, strict=True)):
        finish[r] = max(route[-1] for route in routes)
        for route, choice in zip(routes, row.choices, strict=True):
            for node, token in zip(route, choice, strict=True):
                wanted[node].add(token)
    nodes, found = sorted(wanted), dict[tuple[int, int], float]()
    most_read = max(1, LOGIT_CELLS // config.vocab_size)
    budget = min(budget, max(16, ATTENTION_CELLS // 4 // (max(tree.depths) + 1)))
    piece, start = _Piece(tree, model), 0
    while start < len(tree.tokens):
        left = len(tree.tokens) - start
        stop, first = start + -(-left // -(-left // budget)), bisect_left(nodes, start)
        stop = min([stop, *nodes[first + most_read :][:1]])
        here = nodes[first : bisect_left(nodes, stop)]
        logits = piece.run(start, stop, [node - start for node in here], trim)
        if edges := [(i, node, token) for i, node in enumerate(here) for token in wanted[node]]:
            at, parents, tokens = zip(*edges, strict=True)
            found.update(
                zip(zip(parents, tokens, strict=True), read(logits, at, tokens), strict=True)
            )
        del logits
        for r in [r for r, last in finish.items() if start <= last < stop]:
            paths = zip(tree.routes[r], rows[r].choices, strict=True)
            yield r, [[found[edge] for edge in zip(*path, strict=True)] for path in paths]
        start = stop


class _Filled(Exception):
    """Ends a pass once the last layer's keys and values exist, if nothing reads the rest."""


class _Piece:
    """Runs a stretch of the tree, and serves as the model's attention meanwhile."""

    def __init__(self, tree: Tree, model: PreTrainedModel) -> None:
        self.tree, self.model = tree, model
        self.ends = torch.tensor(tree.ends, device=model.device)
        self.ancestors = self.ends[:0]
        self.past: dict[int, tuple[Tensor, Tensor]] = {}

    def run(self, start: int, stop: int, reads: list[int], trim: bool) -> Tensor | None:
        device, layers = self.model.device, text_config(self.model.config).num_hidden_layers
        nodes = torch.cat([self.ancestors, torch.arange(start, stop, device=device)])
        ends, size = self.ends[nodes], _BLOCK if device.type == "cpu" else stop - start
        self.blocks, self.masks = [], dict[tuple[int, int], Tensor]()
        for low in range(start, stop, size):
            queries = torch.arange(low, min(low + size, stop), device=device)[:, None]
            keys = ((nodes <= queries[-1]) & (ends > low)).nonzero()[:, 0]
            sees = (nodes[keys] <= queries) & (queries < ends[keys])
            self.blocks.append((slice(low - start, low - start + len(queries)), _index(keys), sees))
        self.kept = (ends > stop).nonzero()[:, 0]
        self.ancestors, self.layer = nodes[self.kept], 0
        self.last, self.reads = layers if trim else None, reads
        positions = torch.tensor([self.tree.depths[start:stop]], device=device)
        with ExitStack() as undo:
            undo.enter_context(attending(self.model, self.attend))
            if trim and reads:
                _only_at(self.model, layers, reads, stop - start, undo)
            try:
                inputs = {"position_ids": positions, "use_cache": False}
                return forward(self.model, self.tree.tokens[start:stop], reads or [0], **inputs)[0]
            except _Filled:
                return None

    def attend(self, query: Tensor, key: Tensor, value: Tensor, scale: float | None) -> Tensor:
        self.layer += 1
        if past := self.past.pop(self.layer, None):
            key, value = torch.cat([past[0], key], 2), torch.cat([past[1], value], 2)
        if len(self.kept):
            self.past[self.layer] = key.index_select(2, self.kept), value.index_select(2, self.kept)
        if self.layer == self.last and not self.reads:
            raise _Filled
        (_, heads, length, width), groups = query.shape, key.shape[1]
        output = query.new_empty(1, length, heads, value.shape[-1])
        for number, (at, keys, sees) in enumerate(self.blocks):
            if self.layer == self.last and at.stop <= self.reads[0]:
                output[:, at] = 0
                continue
            # Heads that share keys become one taller product, which the kernel does faster.
            if (mask := self.masks.get((number, heads // groups))) is None:
                mask = query.new_zeros(sees.shape).masked_fill_(~sees, -torch.inf)
                mask = self.masks[number, heads // groups] = mask.repeat(heads // groups, 1)
            k, v = (
                x[:, :, keys] if isinstance(keys, slice) else x.index_select(2, keys)
                for x in (key, value)
            )
            stacked = query[:, :, at].reshape(1, groups, -1, width)
            attended = scaled_dot_product_attention(stacked, k, v, mask, scale=scale)
            output[0, at] = attended.reshape(heads, len(sees), -1).transpose(0, 1)
        return output


@contextmanager
def attending(model: PreTrainedModel, attend: Callable[..., Tensor]) -> Iterator[None]:
    """Have `attend(query, key, value, scale)` serve as the model's attention."""
    config = text_config(model.config)
    own, token = config._attn_implementation, _running.set(attend)
    config._attn_implementation = _NAME
    try:
        yield
    finally:
        config._attn_implementation = own
        _running.reset(token)


def _index(keys: Tensor) -> slice | Tensor:
    """A slice where the keys are consecutive, since that copies nothing."""
    first, last = int(keys[0]), int(keys[-1])
    return slice(first, last + 1) if last + 1 - first == len(keys) else keys


def _only_at(
    model: PreTrainedModel, layers: int, reads: list[int], length: int, undo: ExitStack
) -> None:
    """Run the last layer's feed-forward block only where logits are read."""
    mlp = [module for name, module in model.named_modules() if name.endswith(f".{layers - 1}.mlp")]
    at = torch.tensor(reads, device=model.device)

    def spread_out(_: Module, __: object, output: Tensor) -> Tensor:
        return output.new_zeros(1, length, output.shape[-1]).index_copy_(1, at, output)

    undo.enter_context(mlp[0].register_forward_pre_hook(lambda _, x: x[0].index_select(1, at)))
    undo.enter_context(mlp[0].register_forward_hook(spread_out))


def _attention(
    module: Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: Tensor | None = None,
    **options: object,
) -> tuple[Tensor, None]:
    if attention_mask is not None or any(options.get(k) is not None for k in ("softcap", "s_aux")):
        raise NotImplementedError("its attention has a bias, a soft cap or sinks")
    return _running.get()(query, key, value, options.get("scaling")), None


_NAME = "statebench_nb_tree"
_running: ContextVar[Callable[..., Tensor]] = ContextVar(_NAME)
AttentionInterface.register(_NAME, _attention)
