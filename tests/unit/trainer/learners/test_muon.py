"""`Float32Muon` against torch's Muon, which release 0.4.0 stored in checkpoints."""

import copy

import pytest
import torch

from maproom.trainer.learners.muon import Float32Muon


def create_torch_muon(parameters, momentum):
    return torch.optim.Muon(
        parameters, momentum=momentum, weight_decay=0.0, adjust_lr_fn="match_rms_adamw"
    )


def apply_gradient(optimizer, gradient):
    """Return the update of the optimizer's only parameter."""
    (parameter,) = optimizer.param_groups[0]["params"]
    before = parameter.detach().clone()
    parameter.grad = gradient.clone()
    optimizer.step()
    return parameter.detach() - before


@pytest.mark.parametrize("shape", [(8, 24), (24, 8)])
def test_it_continues_from_torchs_state_with_the_same_update(shape):
    gradients = torch.randn(2, *shape, generator=torch.Generator().manual_seed(0))
    reference = create_torch_muon([torch.nn.Parameter(torch.zeros(shape))], 0.9)
    candidate = Float32Muon([torch.nn.Parameter(torch.zeros(shape))], 0.9)
    apply_gradient(reference, gradients[0])
    candidate.load_state_dict(copy.deepcopy(reference.state_dict()))
    expected = apply_gradient(reference, gradients[1])
    actual = apply_gradient(candidate, gradients[1])
    assert (actual - expected).norm() < 0.05 * expected.norm()  # bfloat16 keeps 8 bits


def test_matrices_that_share_a_batch_get_the_updates_that_they_get_alone():
    generator = torch.Generator().manual_seed(0)
    gradients = [torch.randn(shape, generator=generator) for shape in [(8, 24), (30, 5), (40, 9)]]
    parameters = [torch.nn.Parameter(torch.zeros_like(gradient)) for gradient in gradients]
    for parameter, gradient in zip(parameters, gradients, strict=True):
        parameter.grad = gradient
    Float32Muon(parameters, 0.9).step()
    for parameter, gradient in zip(parameters, gradients, strict=True):
        alone = Float32Muon([torch.nn.Parameter(torch.zeros_like(gradient))], 0.9)
        expected = apply_gradient(alone, gradient)
        torch.testing.assert_close(parameter.detach(), expected, rtol=0, atol=1e-7)


def test_weight_decay_shrinks_a_parameter_in_proportion_to_the_learning_rate():
    optimizer = Float32Muon([torch.nn.Parameter(torch.ones(4, 4))], 0.9, weight_decay=0.1)
    optimizer.param_groups[0]["lr"] = 0.5
    update = apply_gradient(optimizer, torch.zeros(4, 4))
    torch.testing.assert_close(update, torch.full((4, 4), -0.05))


def test_a_parameter_with_no_gradient_is_unchanged():
    parameter = torch.nn.Parameter(torch.ones(4, 4))
    Float32Muon([parameter], 0.9).step()
    assert parameter.eq(1).all()
