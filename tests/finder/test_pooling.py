import torch

from cross3dvg.models.finder.pooling import neighbour_max, plain_neighbour_max


def test_the_sparse_backward_pass_equals_the_plain_one():
    torch.manual_seed(0)
    values, placement = torch.randn(30, 40, requires_grad=True), torch.randn(16, 40, requires_grad=True)
    neighbours, geometry, upstream = torch.randint(30, (50, 7)), torch.randn(50, 7, 16), torch.randn(50, 40)
    results = []
    for pool in (neighbour_max, plain_neighbour_max):
        pooled = pool(values, placement, neighbours, geometry)
        results.append((pooled, *torch.autograd.grad(pooled, (values, placement), upstream)))
    torch.testing.assert_close(*results, atol=1e-4, rtol=1e-4)
