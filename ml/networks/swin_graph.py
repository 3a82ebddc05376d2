"""The table Swin in ONNX, written out.

Exporting it would cost every job seconds, and give a graph that spends its time cutting windows. Here a window is a
bias on attention among all the tokens. The parity check holds this graph to the trained network.
"""

from typing import Any

import torch
from onnx import parser
from torch import Tensor

from ml.networks.swin import DIM, HEADS, TOKENS, WINDOW, TableSwin

_APART = -1e4

# Each @ stands for the block's prefix in the state dict.
_BLOCK = """
    @normed = LayerNormalization ({given}, @norm1_weight, @norm1_bias)
    @qkv = Gemm <transB = 1> (@normed, @attn_qkv_weight, @attn_qkv_bias)
    @by_token = Reshape (@qkv, rows_tokens_heads_width)
    @by_head = Transpose <perm = [0, 2, 1, 3]> (@by_token)
    @queries, @keys, @values = Split <axis = 1, num_outputs = 3> (@by_head)
    @keys_across = Transpose <perm = [0, 1, 3, 2]> (@keys)
    @products = MatMul (@queries, @keys_across)
    @scores = Mul (@products, scale)
    @windowed = Add (@scores, @window_bias)
    @attention = Softmax (@windowed)
    @mixed_by_head = MatMul (@attention, @values)
    @mixed_by_token = Transpose <perm = [0, 2, 1, 3]> (@mixed_by_head)
    @mixed = Reshape (@mixed_by_token, tokens_dim)
    @projected = Gemm <transB = 1> (@mixed, @attn_proj_weight, @attn_proj_bias)
    @attended = Add ({given}, @projected)
    @renormed = LayerNormalization (@attended, @norm2_weight, @norm2_bias)
    @widened = Gemm <transB = 1> (@renormed, @mlp_fc1_weight, @mlp_fc1_bias)
    @activated = Gelu (@widened)
    @narrowed = Gemm <transB = 1> (@activated, @mlp_fc2_weight, @mlp_fc2_bias)
    @result = Add (@attended, @narrowed)
"""

GRAPH = parser.parse_graph(f"""
swin (float[rows, channels] x) => (float[rows, classes] logits) <
    int64[2] tokens_dim = {{-1, {DIM}}},
    int64[3] rows_tokens_dim = {{-1, {TOKENS}, {DIM}}},
    int64[4] rows_tokens_heads_width = {{-1, {TOKENS}, {3 * HEADS}, {DIM // HEADS}}},
    int64[1] token_axis = {{1}},
    float scale = {{{(DIM // HEADS) ** -0.5}}}
> {{
    gated = Mul (x, gate_of_channel)
    embedded = Gemm <transB = 1> (gated, embedding_weight, embedding_bias)
    tokens = Reshape (embedded, tokens_dim)
    {_BLOCK.format(given="tokens").replace("@", "stage_blocks_0_")}
    {_BLOCK.format(given="stage_blocks_0_result").replace("@", "stage_blocks_1_")}
    normed = LayerNormalization (stage_blocks_1_result, norm_weight, norm_bias)
    by_row = Reshape (normed, rows_tokens_dim)
    pooled = ReduceMean <keepdims = 0> (by_row, token_axis)
    additive = Gemm <transB = 1> (gated, linear_weight, head_bias)
    logits = Gemm <transB = 1> (pooled, head_weight, additive)
}}""")


@torch.no_grad()
def graph_weights(network: TableSwin) -> dict[str, Tensor]:
    """By their names in `GRAPH`."""
    weights = {name.replace(".", "_"): tensor for name, tensor in network.state_dict().items()}
    biases = {f"stage_blocks_{at}_window_bias": _window_bias(block) for at, block in enumerate(network.stage.blocks)}
    return weights | biases | {"gate_of_channel": network.gate_of_channel()}


def _window_bias(block: Any) -> Tensor:
    """(heads, tokens, tokens): timm's position bias and shift mask within a window, and no attention across."""
    within = block.attn._get_rel_pos_bias()  # (1, heads, window, window)
    if block.attn_mask is not None:
        within = within + block.attn_mask[:, None]
    windows = torch.arange(TOKENS).roll(-block.shift_size[1]).view(-1, WINDOW)
    bias: Tensor = within.new_full((TOKENS, TOKENS, HEADS), _APART)
    bias[windows[:, :, None], windows[:, None]] = within.permute(0, 2, 3, 1)
    return bias.permute(2, 0, 1)
