import pytest
import torch
from torch.nn.functional import pad
from torch.testing import assert_close

from miena.lab.models.octonion_vit import octonion_tokens, orthogonal_loss
from miena.lab.models.octonions import OctonionAttention, OctonionConv, OctonionDense, multiply


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def octonions(flat):
    """(..., 8n) -> (..., n, 8)"""
    return flat.unflatten(-1, (8, -1)).mT


def test_norms_multiply():
    x, y = torch.randn(2, 100, 8)

    assert_close(multiply(x, y).norm(dim=1), x.norm(dim=1) * y.norm(dim=1))


def test_the_algebra_is_alternative():
    x, y = torch.randn(2, 100, 8, dtype=torch.float64)

    assert_close(multiply(multiply(x, x), y), multiply(x, multiply(x, y)))
    assert_close(multiply(multiply(y, x), x), multiply(y, multiply(x, x)))


def test_but_neither_associative_nor_commutative():
    one, i, j, k, e4 = torch.eye(8)[:5]

    assert_close(multiply(i, i), -one)
    assert_close([multiply(i, j), multiply(j, i)], [k, -k])
    assert_close(multiply(multiply(i, j), e4), -multiply(i, multiply(j, e4)))


def test_a_dense_layer_sums_octonion_products():
    layer, x = OctonionDense(24, 16), torch.randn(5, 24)

    expected = multiply(octonions(layer.weight), octonions(x)[:, None]).sum(dim=2)

    assert_close(octonions(layer(x)), expected)


def test_a_convolution_sums_them_over_its_window():
    layer, maps = OctonionConv(16, 24), torch.randn(2, 16, 4, 5)
    padded = octonions(pad(maps, [1] * 4).movedim(1, -1))[:, :, :, None]

    expected = sum(
        multiply(octonions(layer.weight[..., y, x]), padded[:, y : y + 4, x : x + 5]).sum(dim=-2)
        for y in range(3)
        for x in range(3)
    )

    assert_close(octonions(layer(maps).movedim(1, -1)), expected)


@pytest.mark.parametrize("heads", [1, 2, 3, 6])
def test_attention_takes_the_softmax_of_each_of_eight_score_maps(heads):
    layer, tokens = OctonionAttention(48, heads), torch.randn(7, 48)
    each_head = (
        octonions(f(tokens)).chunk(heads, 1) for f in (layer.query, layer.key, layer.value)
    )

    mixed = []
    for query, key, value in zip(*each_head, strict=True):
        scores = multiply(query[:, None], key[None]).sum(dim=2) / (48 / heads) ** 0.5
        mixed.append((scores.softmax(dim=1)[:, :, None] * value).sum(dim=1))

    assert_close(layer(tokens[None])[0], layer.out(torch.cat(mixed, dim=1).mT.flatten(1)))


def test_the_orthogonal_loss_is_0_for_orthogonal_maps_and_1_for_parallel_ones():
    assert orthogonal_loss(torch.eye(7, 64).view(1, 448, 1, 1)) == 0
    assert orthogonal_loss(torch.randn(64).repeat(7).view(1, 448, 1, 1)) == pytest.approx(1)


def test_the_real_part_is_the_mean_of_the_seven_maps():
    maps = torch.arange(1.0, 8).repeat_interleave(64).view(1, 448, 1, 1).expand(1, 448, 7, 7)

    tokens = octonion_tokens(maps)

    assert tokens.shape == (1, 512, 49)
    assert tokens[0, ::64, 0].tolist() == [4, 1, 2, 3, 4, 5, 6, 7]
