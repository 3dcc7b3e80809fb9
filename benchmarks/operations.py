"""How much arithmetic a row needs, for the benchmark's share of the processor's peak."""

from dataclasses import replace
from itertools import pairwise

from transformers import PreTrainedModel

from statebench_nb.scoring.local.architecture import text_config
from statebench_nb.scoring.local.token_trees import lay_out
from statebench_nb.scoring.tokens import Encoded


def operations(model: PreTrainedModel, row: Encoded) -> int:
    """The multiplications that a row needs on its own: in the layers, attention and the logits."""
    config, read = text_config(model.config), len(token_tree(row)[0])
    prompt, width = len(row.context) - 1, model.get_input_embeddings().weight.shape[1]
    weights, layers = (
        model.base_model.num_parameters(exclude_embeddings=True),
        config.num_hidden_layers,
    )
    # Of the prompt, the last layer needs only keys and values, which are not counted.
    for_prompt = (weights * prompt + layers * width * prompt**2) * (layers - 1) // layers
    return for_prompt + read * (weights + 2 * layers * width * prompt + width * config.vocab_size)


def token_tree(row: Encoded) -> tuple[list[int], list[int], list[list[int]]]:
    """Each node's token and parent, and for each choice the nodes that predict its tokens."""
    found = lay_out([replace(row, context=row.context[-1:])])
    parents = {b: a for route in found.routes[0] for a, b in pairwise(route)}
    return found.tokens, [parents.get(n, -1) for n in range(len(found.tokens))], found.routes[0]
