"""Many rows in one pass. Their texts form a tree, so every shared opening runs once.

The tree is laid out depth first and fed in pieces. A token attends to its ancestors alone, so it
cannot see another row, and only the ancestors of the next piece need to be remembered.
"""

import math
from bisect import bisect_left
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
    path: list[int] = []  # the nodes of the last text
    previous: list[int] = []
    for text, r, c in texts:
        common = shared(previous, text)
        first_new = len(tree.tokens)
        path[common:] = range(first_new, first_new + len(text) - common)
        tree.tokens.extend(text[common:])
        tree.depths.extend(range(common, len(text)))
        tree.ends.extend(path[common:])
        for node in path:
            tree.ends[node] = len(tree.tokens)
        tree.routes[r][c] = path[len(rows[r].context) - 1 :]
        previous = text
    return tree


def score(
    model: PreTrainedModel, rows: Sequence[Encoded], budget: int = BUDGET, trim: bool = False
) -> Iterator[tuple[int, Logprobs]]:
    """Each row's number and scores, as it finishes. `trim` skips unread work in the last layer."""
    tree = lay_out(rows)
    # An edge is a node, and a token whose log-probability after that node is wanted.
    edges = [
        [
            list(zip(route, choice, strict=True))
            for route, choice in zip(routes, row.choices, strict=True)
        ]
        for row, routes in zip(rows, tree.routes, strict=True)
    ]
    wanted = sorted({edge for of_row in edges for of_choice in of_row for edge in of_choice})
    last_nodes = [max(route[-1] for route in routes) for routes in tree.routes]
    runner = _Runner(tree, model, trim)
    logprobs: dict[tuple[int, int], float] = {}
    for start, stop in _pieces(tree, sorted({node for node, _ in wanted}), model, budget):
        here = wanted[bisect_left(wanted, (start,)) : bisect_left(wanted, (stop,))]
        logprobs.update(zip(here, runner.run(start, stop, here), strict=True))
        for number, last_node in enumerate(last_nodes):
            if start <= last_node < stop:
                yield (
                    number,
                    [[logprobs[edge] for edge in of_choice] for of_choice in edges[number]],
                )


def _pieces(
    tree: Tree, read_nodes: list[int], model: PreTrainedModel, budget: int
) -> Iterator[tuple[int, int]]:
    """Stretches of about equal length, none with too much attention or too many logits."""
    most_read = max(1, LOGIT_CELLS // text_config(model.config).vocab_size)
    budget = min(budget, max(16, ATTENTION_CELLS // 4 // (max(tree.depths) + 1)))
    start = 0
    while start < len(tree.tokens):
        left = len(tree.tokens) - start
        stop = start + math.ceil(left / math.ceil(left / budget))
        one_too_many = bisect_left(read_nodes, start) + most_read
        if one_too_many < len(read_nodes):
            stop = min(stop, read_nodes[one_too_many])
        yield start, stop
        start = stop


class _Filled(Exception):
    """Ends a pass once the last layer's keys and values exist, if nothing reads the rest."""


class _Block(NamedTuple):
    """Queries that attend at once."""

    queries: slice  # within the piece
    keys: slice | Tensor  # those that any of them sees
    sees: Tensor  # queries by those keys
    masks: dict[tuple, Tensor]  # `sees` as the kernel takes it, by stacked heads and by device


class _Runner:
    """Runs the tree piece by piece, and serves as the model's attention meanwhile."""

    def __init__(self, tree: Tree, model: PreTrainedModel, trim: bool) -> None:
        self.tree = tree
        self.model = model
        self.trimmed_layer = text_config(model.config).num_hidden_layers if trim else None
        self.ends = torch.tensor(tree.ends, device=model.device)
        self.ancestors = self.ends[:0]  # the earlier nodes that this piece can see
        self.past: dict[int, tuple[Tensor, Tensor]] = {}  # their keys and values, by layer

    def run(self, start: int, stop: int, edges: list[tuple[int, int]]) -> list[float]:
        """The log-probabilities of these edges, whose nodes lie from `start` to before `stop`."""
        device = self.model.device
        nodes = torch.cat([self.ancestors, torch.arange(start, stop, device=device)])
        self.blocks = list(self._blocks(nodes, start, stop))
        self.kept = (self.ends[nodes] > stop).nonzero()[:, 0]  # for the next piece
        self.ancestors = nodes[self.kept]
        self.reads = sorted({node - start for node, _ in edges})
        self.layer = 0
        tokens = self.tree.tokens[start:stop]
        positions = torch.tensor([self.tree.depths[start:stop]], device=device)
        with ExitStack() as undo:
            undo.enter_context(attending(self.model, self.attend))
            if self.trimmed_layer and self.reads:
                _only_at(self.model, self.trimmed_layer, self.reads, len(tokens), undo)
            try:
                logits, _ = forward(
                    self.model, tokens, self.reads or [0], position_ids=positions, use_cache=False
                )
            except _Filled:
                return []
        at = [bisect_left(self.reads, node - start) for node, _ in edges]
        return read(logits, at, [token for _, token in edges])

    def _blocks(self, nodes: Tensor, start: int, stop: int) -> Iterator[_Block]:
        """A node sees itself and its ancestors: those before it whose descendants reach it."""
        ends = self.ends[nodes]
        size = _BLOCK if nodes.device.type == "cpu" else stop - start
        for first in range(start, stop, size):
            end = min(first + size, stop)
            queries = torch.arange(first, end, device=nodes.device)[:, None]
            keys = ((nodes < end) & (ends > first)).nonzero()[:, 0]
            sees = (nodes[keys] <= queries) & (queries < ends[keys])
            yield _Block(slice(first - start, end - start), _index(keys), sees, {})

    def attend(self, query: Tensor, key: Tensor, value: Tensor, scale: float | None) -> Tensor:
        self.layer += 1
        if self.layer in self.past:
            past_key, past_value = self.past.pop(self.layer)
            key = torch.cat([past_key, key], 2)
            value = torch.cat([past_value, value], 2)
        if len(self.kept):
            kept = self.kept.to(key.device)  # a model may be spread over several
            self.past[self.layer] = key.index_select(2, kept), value.index_select(2, kept)
        trimmed = self.layer == self.trimmed_layer
        if trimmed and not self.reads:
            raise _Filled
        _, heads, length, _ = query.shape
        output = query.new_empty(1, length, heads, value.shape[-1])
        for block in self.blocks:
            if trimmed and block.queries.stop <= self.reads[0]:
                output[0, block.queries] = 0
            else:
                output[0, block.queries] = _attend_in(block, query, key, value, scale)
        return output


def _attend_in(
    block: _Block, query: Tensor, key: Tensor, value: Tensor, scale: float | None
) -> Tensor:
    """Heads that share keys become one taller product, which the kernel does faster."""
    _, heads, _, width = query.shape
    groups = key.shape[1]
    stacked = heads // groups
    kind = stacked, query.device
    if kind not in block.masks:
        unseen = ~block.sees.to(query.device)
        mask = query.new_zeros(unseen.shape).masked_fill_(unseen, -torch.inf)
        block.masks[kind] = mask.repeat(stacked, 1)
    query = query[:, :, block.queries].reshape(1, groups, -1, width)
    if isinstance(block.keys, slice):
        key, value = key[:, :, block.keys], value[:, :, block.keys]
    else:
        seen = block.keys.to(key.device)
        key, value = key.index_select(2, seen), value.index_select(2, seen)
    attended = scaled_dot_product_attention(query, key, value, block.masks[kind], scale=scale)
    return attended.reshape(heads, len(block.sees), -1).transpose(0, 1)


@contextmanager
def attending(model: PreTrainedModel, attend: Callable[..., Tensor]) -> Iterator[None]:
    """Have `attend(query, key, value, scale)` serve as the model's attention."""
    config = text_config(model.config)
    before = config._attn_implementation
    token = _running.set(attend)
    config._attn_implementation = _NAME
    try:
        yield
    finally:
        config._attn_implementation = before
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
        whole = output.new_zeros(1, length, output.shape[-1])
        return whole.index_copy_(1, at.to(output.device), output)

    def gathered(_: Module, inputs: tuple[Tensor, ...]) -> Tensor:
        return inputs[0].index_select(1, at.to(inputs[0].device))

    undo.enter_context(mlp[0].register_forward_pre_hook(gathered))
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
