"""Octonion algebra, and the dense, convolution and attention layers built on it.

A width of 8n holds n octonions: all the real parts first, then each imaginary part in turn.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional


def conjugate(x: Tensor) -> Tensor:
    return torch.cat([x[..., :1], -x[..., 1:]], dim=-1)


def multiply(x: Tensor, y: Tensor) -> Tensor:
    """The product along the last axis, by Cayley and Dickson's doubling of the real numbers."""
    if x.shape[-1] == 1:
        return x * y
    (a, b), (c, d) = x.chunk(2, dim=-1), y.chunk(2, dim=-1)
    real = multiply(a, c) - multiply(conjugate(d), b)
    return torch.cat([real, multiply(d, a) + multiply(b, conjugate(c))], dim=-1)


class _Algebra(nn.Module):
    table: Tensor

    def __init__(self) -> None:
        super().__init__()
        basis = torch.eye(8)
        # table[i, j, k] is the k-th part of e_i e_j.
        self.register_buffer("table", multiply(basis[:, None], basis[None]), persistent=False)

    def partners(self, x: Tensor) -> Tensor:
        """(..., 8n) -> (..., 8, 8n): row k, dotted with any w, is part k of the sum of w x."""
        return torch.einsum("ijk,...jn->...kin", self.table, x.unflatten(-1, (8, -1))).flatten(-2)


class OctonionDense(_Algebra):
    """A real layer's shape with an eighth of its weights."""

    def __init__(self, width: int, out_width: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(out_width // 8, width) * width**-0.5)
        self.bias = nn.Parameter(torch.zeros(out_width))

    def forward(self, x: Tensor) -> Tensor:
        # Spreading the input, not the weights, spares the large layers a 50-million-entry matrix.
        return functional.linear(self.partners(x), self.weight).flatten(-2) + self.bias


class OctonionConv(_Algebra):
    """A 3x3 convolution that keeps the map's size."""

    def __init__(self, width: int, out_width: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(out_width // 8, width, 3, 3) * (9 * width) ** -0.5)
        self.bias = nn.Parameter(torch.zeros(out_width))

    def forward(self, maps: Tensor) -> Tensor:
        blocks = self.weight.unflatten(1, (8, -1))
        kernel = torch.einsum("ijk,oinhw->kojnhw", self.table, blocks).flatten(2, 3).flatten(0, 1)
        return functional.conv2d(maps, kernel, self.bias, padding=1)


class OctonionAttention(_Algebra):
    """O-MHSA: each part of the octonion product of Q and K weighs the same part of V."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.query, self.key, self.value, self.out = (OctonionDense(width, width) for _ in range(4))

    def forward(self, tokens: Tensor) -> Tensor:
        query, key, value = (
            layer(tokens).unflatten(-1, (8, self.heads, -1)).transpose(2, 3)  # (B, T, H, 8, n)
            for layer in (self.query, self.key, self.value)
        )
        keys = self.partners(key.flatten(-2))  # (B, T, H, 8, 8n)
        queries = query.flatten(-2)[:, :, :, None].expand_as(keys)
        # The eight score maps run as eight times as many heads.
        queries, keys, value = (
            each.flatten(2, 3).transpose(1, 2) for each in (queries, keys, value)
        )
        # PyTorch's fused attention is twice as fast, but takes only values as wide as the keys.
        width = value.shape[-1]
        value = functional.pad(value, (0, 7 * width))
        mixed = functional.scaled_dot_product_attention(queries, keys, value)[..., :width]
        return self.out(mixed.unflatten(1, (self.heads, 8)).permute(0, 3, 2, 1, 4).flatten(2))
