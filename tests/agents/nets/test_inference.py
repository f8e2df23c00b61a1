import pickle

import numpy as np
import pytest
import torch

from agents.nets import HexLine, HexNet, create_network
from agents.nets.inference import as_callable, resolve_device
from agents.nets.winograd import WinogradConv

PLANES = np.random.default_rng(0).random((3, 7, 19, 19), np.float32)


class Own(torch.nn.Module):
    """Uses `view`, gives its value as a column, and counts no threats."""

    def forward(self, planes):
        flat = planes.view(len(planes), -1)
        return flat[:, :361], flat[:, :1], None


def machine(monkeypatch, gpus=0, mps=False):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: gpus > 0)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: gpus)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: mps)


def test_a_users_own_network_becomes_a_callable_whose_results_are_its_own():
    logits, value = as_callable(Own())(PLANES[:1])
    np.testing.assert_array_equal(logits, PLANES[:1, 0].reshape(1, 361))
    np.testing.assert_array_equal(value, PLANES[:1, 0, 0, 0])
    assert not np.shares_memory(logits, PLANES)


def test_later_training_does_not_change_the_callable():
    net = HexNet(4, 1)
    evaluate = as_callable(net)
    before, _ = evaluate(PLANES)
    for weight in net.parameters():
        weight.data.add_(1)
    np.testing.assert_array_equal(evaluate(PLANES)[0], before)


@pytest.mark.parametrize("size", [0, 1, 3, 70])
def test_any_batch_size_gives_the_same_answers(size):
    evaluate, picks = as_callable(HexNet(4, 1), bfloat16=False), np.arange(size) % 3
    for whole, part in zip(evaluate(PLANES), evaluate(PLANES[picks]), strict=True):
        np.testing.assert_allclose(part, whole[picks], atol=1e-5)


def test_wrong_inputs_are_refused():
    with pytest.raises(ValueError, match=r"\(B, 7, 19, 19\), not \(7, 19, 19\)"):
        as_callable(HexNet(4, 1))(PLANES[0])
    with pytest.raises(TypeError, match="LineFamily reads no observations"):
        as_callable(HexLine())


@pytest.mark.parametrize(
    ("gpus", "mps", "chosen"), [(1, True, "cuda"), (0, True, "mps"), (0, False, "cpu")]
)
def test_auto_prefers_cuda_and_then_mps(monkeypatch, gpus, mps, chosen):
    machine(monkeypatch, gpus, mps)
    assert resolve_device("auto") == torch.device(chosen)


@pytest.mark.parametrize(("gpus", "name"), [(0, "cuda"), (0, "mps"), (2, "cuda:2"), (0, "tpu")])
def test_an_unavailable_device_is_refused_by_name(monkeypatch, gpus, name):
    machine(monkeypatch, gpus)
    with pytest.raises(ValueError, match=name):
        resolve_device(name)


@pytest.mark.parametrize("filters", [32, 43])
def test_winograd_gives_what_the_convolution_does(filters):
    conv, features = (
        torch.nn.Conv2d(filters, filters, 3, padding=1),
        torch.randn(3, filters, 19, 19),
    )
    torch.testing.assert_close(WinogradConv(conv)(features), conv(features), atol=1e-4, rtol=0)


@pytest.mark.parametrize("name", ["fast", "hybrid", "hex-native", "hex-native-circular"])
def test_a_network_wide_enough_for_winograd_agrees_and_can_be_pickled(name):
    net = create_network(name, filters=32, blocks=2).eval()
    evaluate = pickle.loads(pickle.dumps(as_callable(net, bfloat16=False)))
    expected = net(torch.from_numpy(PLANES))[0].detach()
    np.testing.assert_allclose(evaluate(PLANES)[0], expected, atol=1e-5)
