import math

import numpy as np
import pytest
import torch

from agents.checkpoints import Checkpoint
from agents.nets import create_network
from agents.nets.family import family_of
from agents.train import ReplayBuffer, TrainingError
from agents.train.learner import Learner
from agents.train.losses import losses_of, training_batch
from agents.train.schedule import learning_rate
from agents.train.soap import Soap

SIZES = {"hex-line": {"hidden": 16, "head": 16}, "fast": {"filters": 8, "blocks": 1}}
DEVICES = [
    "cpu",
    pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA")),
    pytest.param(
        "mps", marks=pytest.mark.skipif(not torch.backends.mps.is_available(), reason="no MPS")
    ),
]


@pytest.fixture(scope="module")
def samples(played_games):
    buffer = ReplayBuffer()
    buffer.extend(game for game in played_games if game.winner is not None)
    return buffer.draw(8, seed=0)


@pytest.fixture
def learner(config):
    def learner(network="hex-line", seed=0, **options):
        torch.manual_seed(seed)
        return Learner(create_network(network, **SIZES[network]), config(**options))

    return learner


def learn(learner, samples, steps=range(3), lr=0.01):
    return [learner.step(samples, lr, step, np.random.default_rng(step)) for step in steps]


def losses(net, samples):
    family, symmetries = family_of(net), np.zeros(len(samples.values), np.int64)
    return losses_of(net, family, training_batch(family, samples, symmetries))


def weights(net):
    return torch.nn.utils.parameters_to_vector(net.parameters()).detach().cpu()


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("network", SIZES)
def test_all_three_losses_fall(learner, samples, network, device):
    first, *_, last = learn(
        learner(network, device=device, use_augmentation=False), samples, range(80), lr=0.01
    )
    for name in ("policy_loss", "value_loss", "threat_loss"):
        assert last[name] < 0.9 * first[name], name


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("network", SIZES)
def test_mixed_precision_computes_in_16_bits_with_a_scaled_loss(learner, samples, network, device):
    mixed, seen = learner(network, device=device, mixed_precision=True), set()
    layer = next(each for each in mixed.net.modules() if isinstance(each, torch.nn.Linear))
    layer.register_forward_hook(lambda *call: seen.add(call[-1].element_size()))
    (step,), (plain,) = learn(mixed, samples, [0]), learn(learner(network), samples, [0])
    assert seen == {2}
    assert step["loss_scale"] in (2**16, 2**15)
    assert step["loss"] == pytest.approx(plain["loss"], rel=0.05)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("network", SIZES)
def test_soap_lowers_the_loss(learner, samples, network, device):
    soap = learner(network, device=device, soap=True, use_augmentation=False)
    first, *_, last = learn(soap, samples, range(24 if network == "hex-line" else 4))
    assert last["loss"] < first["loss"]


def test_soap_descends_a_slanted_valley_faster_than_adam():
    torch.manual_seed(0)
    slant = torch.linalg.qr(torch.randn(8, 8)).Q * torch.logspace(0, -2, 8)
    target, distances = torch.randn(8, 8), []
    for kind in (Soap, torch.optim.AdamW):
        point = torch.zeros(8, 8, requires_grad=True)
        optimiser = kind([point], 0.05, weight_decay=0)
        for _ in range(150):
            optimiser.zero_grad()
            ((point - target) @ slant).square().sum().backward()
            optimiser.step()
        distances.append((point - target).norm())
    assert distances[0] < distances[1] / 4


def test_soap_goes_on_when_it_cannot_find_new_axes(learner, samples, monkeypatch):
    def fail(_):
        raise torch.linalg.LinAlgError

    monkeypatch.setattr(torch.linalg, "eigh", fail)
    first, *_, last = learn(learner(soap=True), samples, range(6))
    assert last["loss"] < first["loss"]


@pytest.mark.parametrize("soap", [False, True])
def test_a_run_may_change_its_optimiser(learner, samples, soap):
    first, second, fresh = learner(soap=not soap), learner(soap=soap), learner(soap=soap)
    learn(first, samples)
    checkpoint = Checkpoint.from_network(first.player)
    fresh.restore(checkpoint)
    checkpoint.extra = first.arrays()
    second.restore(checkpoint)
    assert learn(second, samples) == learn(fresh, samples)


@pytest.mark.parametrize(
    "options", [{}, {"weight_average": 5}, {"mixed_precision": True}, {"soap": True}], ids=str
)
def test_a_restored_learner_goes_on_exactly_as_the_first(learner, samples, options):
    first, second = learner(**options), learner(seed=1, **options)
    learn(first, samples)
    checkpoint = Checkpoint.from_network(first.player)
    checkpoint.extra = first.arrays()
    second.restore(checkpoint)
    assert learn(first, samples, range(3, 6)) == learn(second, samples, range(3, 6))
    assert torch.equal(weights(first.player), weights(second.player))
    np.testing.assert_equal(first.arrays(), second.arrays())


def test_the_player_is_a_moving_average(learner, samples):
    averaged = learner(weight_average=4)
    before = weights(averaged.net)
    learn(averaged, samples, [1000])
    assert torch.allclose(weights(averaged.player), before.lerp(weights(averaged.net), 1 / 4))
    assert not torch.equal(weights(averaged.player), before)


def test_weight_decay_shrinks_the_weights(learner, samples):
    plain, decayed = learner(weight_decay=0), learner(weight_decay=10)
    for each in (plain, decayed):
        learn(each, samples)
    assert weights(decayed.net).norm() < 0.9 * weights(plain.net).norm()


@pytest.mark.parametrize("clip", [0, 0.01])
def test_grad_clip_bounds_the_gradient(learner, samples, clip):
    clipped = learner(grad_clip=clip)
    (step,) = learn(clipped, samples, [0])
    norm = torch.cat([each.grad.flatten() for each in clipped.net.parameters()]).norm()
    assert norm.item() == pytest.approx(clip or step["grad_norm"], rel=1e-3)


@pytest.mark.parametrize(("augmented", "pictures"), [(True, 12), (False, 1)])
def test_augmentation_shows_all_12_symmetries(learner, samples, augmented, pictures):
    longest = max(range(8), key=lambda row: len(samples.moves[row]))
    repeated = type(samples)(
        *([part[longest]] * 100 for part in samples[:3]),
        np.ones(100, np.float32),
        [samples.continuations[longest]] * 100,
    )
    each, seen = learner("fast", use_augmentation=augmented), []
    each.net.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0]))
    learn(each, repeated, [0])
    assert len(seen[0].unique(dim=0)) == pictures


def test_unknown_outcomes_add_nothing_to_the_value_loss(learner, samples):
    net = learner().net
    half = samples._replace(values=np.where(np.arange(8) < 4, samples.values, np.nan))
    first_four = samples.rows(slice(4))
    assert torch.isclose(losses(net, half)["value"], losses(net, first_four)["value"])
    unknown = samples._replace(values=np.full(8, np.nan, np.float32))
    assert losses(net, unknown)["value"] == 0


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("network", [*SIZES, "hex-line-2"])
def test_a_batch_in_parts_has_the_gradient_of_the_whole(config, samples, network, device):
    """The parts differ in their size, their known outcomes and their policy targets."""
    values = np.where(np.arange(8) < 3, np.nan, samples.values).astype(np.float32)
    uneven = samples._replace(values=values, cells=[*samples.cells[:7], samples.cells[7] + 99])
    steps, gradients, sizes = [], [], []
    for most in (None, 3):
        torch.manual_seed(0)
        net = create_network(network, **SIZES.get(network, {}))
        each = Learner(net, config(device=device, micro_batch_size=most, grad_clip=0))
        net.eval()  # Batch norm would take each part's own statistics.
        net.register_forward_hook(lambda _, __, outputs: sizes.append(len(outputs[1])))
        steps += learn(each, uneven, [0])
        gradients.append(torch.cat([weight.grad.flatten() for weight in net.parameters()]))
    assert sizes == [8, 2, 3, 3]
    assert steps[1] == pytest.approx(steps[0], rel=1e-5 if device == "cpu" else 1e-2)
    torch.testing.assert_close(*gradients, rtol=0, atol=1e-6 if device == "cpu" else 1e-2)


def test_a_network_may_have_no_threat_head(samples):
    def net(observations):
        return torch.zeros(8, 361), torch.zeros(8), None

    found = losses(net, samples)
    assert (found["value"], found["threat"]) == (1, 0)
    assert 0 < found["policy"] < math.log(361)


def test_each_position_has_a_softmax_of_its_own(learner, samples):
    net = learner().net
    alone = [samples.rows(slice(row, row + 1)) for row in range(8)]
    each = [loss for one in alone if (loss := losses(net, one)["policy"])]
    assert torch.isclose(losses(net, samples)["policy"], torch.stack(each).mean())


def test_the_weights_of_the_losses_are_options(learner, samples):
    (step,) = learn(learner(policy_weight=2, value_weight=0, threat_weight=5), samples, [0])
    assert step["loss"] == pytest.approx(2 * step["policy_loss"] + 5 * step["threat_loss"])
    (step,) = learn(learner(), samples, [0])
    parts = step["policy_loss"], 3 * step["value_loss"], 0.1 * step["threat_loss"]
    assert step["loss"] == pytest.approx(sum(parts))


def test_a_gradient_that_is_not_finite_changes_no_weight(learner, samples):
    broken = learner()
    before = weights(broken.net)
    next(broken.net.parameters()).register_hook(lambda gradient: gradient * math.nan)
    with pytest.raises(TrainingError, match="gradient became nan"):
        learn(broken, samples)
    assert torch.equal(weights(broken.net), before)


@pytest.mark.filterwarnings("ignore:Detected call of")
@pytest.mark.parametrize(("first", "growth", "lowest"), [(50, 2, 1e-4), (3, 1, 0), (4, 3, 5e-4)])
def test_the_schedule_is_cosine_annealing_with_warm_restarts(config, first, growth, lowest):
    options = config(lr=0.002, scheduler_T0=first, scheduler_Tmult=growth, scheduler_eta_min=lowest)
    optimiser = torch.optim.SGD([torch.zeros(1)], lr=0.002)
    theirs = torch.optim.lr_scheduler.CosineAnnealingWarmRestarts(optimiser, first, growth, lowest)
    for iteration in range(200):
        assert learning_rate(options, iteration) == pytest.approx(theirs.get_last_lr()[0])
        theirs.step()


def test_without_adaptive_lr_the_rate_is_constant(config):
    assert learning_rate(config(use_adaptive_lr=False, lr=0.5), 30) == 0.5
