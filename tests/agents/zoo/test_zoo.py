import json
from pathlib import Path

import pytest
import torch

from agents import Bot, Zoo, create_network
from agents.checkpoints import load_checkpoint, save_checkpoint
from agents.cli import main
from agents.loading import CHAMPION, SHIPPED
from tests.agents.onnx.graphs import handmade

VERSION_1 = Path(__file__).parent / "files" / "index_v1.json"


@pytest.fixture
def net():
    return create_network("hex-line", hidden=4, head=4)


def names(source=None):
    return [model["name"] for model in Zoo.list(source) if source or model["name"] not in SHIPPED]


def test_every_listed_model_loads_and_is_as_listed(cache):
    assert Zoo.list()[0]["name"] == "champion"
    for model in Zoo.list():
        metadata = load_checkpoint(Zoo.download(model["name"])).metadata
        assert model["params"] == sum(each.numel() for each in Zoo.load(model["name"]).parameters())
        assert model["description"] == metadata.get("description")
    assert not cache.exists()


def test_an_index_of_version_1_is_read():
    assert Zoo.list(VERSION_1) == [
        {"name": "tiny", "elo": 812.5, "params": 1234, "description": "An example."},
        {"name": "bare", "elo": None, "params": None, "description": None},
    ]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_an_index_is_read_as_windows_saves_it(encoding):
    Path("index.json").write_text(VERSION_1.read_text(), encoding, newline="\r\n")
    assert Zoo.list("index.json") == Zoo.list(VERSION_1)


def test_a_packaged_network_comes_back(net):
    Zoo.package(net, name="mine", metadata={"elo": 900, "description": "Mine.", "by": "me"})
    size = sum(each.numel() for each in net.parameters())
    assert Zoo.list()[-1] == {"name": "mine", "elo": 900, "params": size, "description": "Mine."}
    torch.testing.assert_close(Zoo.load("mine").state_dict(), net.state_dict())
    assert load_checkpoint(Zoo.download("mine")).metadata["by"] == "me"


def test_a_runs_own_elo_and_state_are_left_behind(net):
    metadata = {"elo": 1700, "run": {}, "iteration": 3}
    save_checkpoint("run.safetensors", net, metadata, {"adam": torch.ones(2).numpy()})
    packaged = load_checkpoint(Zoo.package("run.safetensors", "mine"))
    assert (packaged.metadata, packaged.extra, Zoo.list()[-1]["elo"]) == (
        {"iteration": 3},
        {},
        None,
    )


def test_a_folder_gathers_models_and_keeps_old_versions(net):
    old = Zoo.package(net, "one", folder="out")
    Zoo.package(net, "two", folder="out")
    new = Zoo.package(CHAMPION, "one", folder="out")
    assert (names("out"), names()) == (["one", "two"], [])
    assert (
        Zoo.download("one", "out/index.json").read_bytes() == new.read_bytes() != old.read_bytes()
    )
    assert names() == ["one"]


def test_a_folder_with_another_index_is_left_alone(net):
    Path("index.json").write_text("[]")
    with pytest.raises(ValueError, match="lacks"):
        Zoo.package(net, "mine", folder=".")
    assert {path.name: path.read_text() for path in Path().iterdir()} == {"index.json": "[]"}


def test_an_onnx_model_plays_but_is_no_module(publish):
    assert "mcts" in repr(Bot.load(Zoo.download("mine", publish())))
    with pytest.raises(ValueError, match=r"play it with Bot\.load"):
        Zoo.load("mine")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"sha256": "0" * 64}, "mine: its checksum does not match"),
        ({"size": 10**6}, "mine: it is cut short"),
        ({"size": 10}, "mine: it has more than the 10 bytes"),
        ({"data": handmade()[:200]}, "mine: it is cut short"),
        ({"data": handmade(encoding="2")}, "mine: .* encoding version '2'"),
        ({"data": handmade(planes=(5, 6))}, "mine: its output 'logits' has shape"),
        ({"data": CHAMPION.read_bytes()[:-9], "suffix": ".safetensors"}, "mine: it is damaged"),
        ({"suffix": ".zip"}, "must be .safetensors or .onnx"),
        ({"suffix": ".pt"}, r"must be \.safetensors or \.onnx"),
        ({"name": "../mine"}, "model 1: a model's name"),
        ({"file": "../other.onnx"}, "below the index's folder"),
        ({"file": "/other.onnx"}, "below the index's folder"),
        ({"file": "file:///other.onnx"}, "below the index's folder"),
        ({"elo": "high"}, "elo must be a number"),
        ({"name": "other"}, "no model named 'mine', only other"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_download_is_refused_by_name_and_leaves_no_trace(publish, cache, options, cause):
    with pytest.raises(ValueError, match=cause):
        Zoo.download("mine", publish(**options))
    assert not cache.exists()


def test_a_bad_new_version_leaves_the_old_one(publish):
    path = Zoo.download("mine", publish())
    with pytest.raises(ValueError, match="checksum"):
        Zoo.download("mine", publish(sha256="0" * 64))
    assert Zoo.download("mine") == path


@pytest.mark.parametrize("name", ["../up", "a/b", "/root", "a\\b", "C:x", "..", "", "a\n", 7])
def test_a_name_cannot_lead_outside_the_cache(net, tmp_path, name):
    for call in (Zoo.download, Zoo.load, lambda name: Zoo.package(net, name)):
        with pytest.raises(ValueError, match="a model's name must be"):
            call(name)
    assert list(tmp_path.iterdir()) == []


def test_a_bot_a_zip_and_a_shipped_name_are_not_packaged(net):
    with pytest.raises(TypeError, match="must be a network, a checkpoint or a path"):
        Zoo.package(Bot.random(), "mine")
    with pytest.raises(ValueError, match="Stable-Baselines3 model"):
        Zoo.package("agent.zip", "mine")
    with pytest.raises(ValueError, match="shipped model"):
        Zoo.package(net, "champion")


def test_a_harmed_cache_is_noticed_and_mended(publish, cache):
    path = Zoo.download("mine", publish())
    path.write_bytes(b"harmed")
    with pytest.raises(ValueError, match="no longer matches its checksum"):
        Zoo.download("mine")
    assert Zoo.download("mine", publish()).read_bytes() == handmade()
    path.unlink()
    (cache / "junk.json").write_text("{")
    with pytest.warns(UserWarning, match=r"junk\.json"):
        assert names() == []


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"version": 1', '"version": 2', "version 2: upgrade hexenv"),
        ('"bare"', '"tiny"', "lists 'tiny' twice"),
        ('"sha256"', '"md5"', "model 1: it needs 'sha256'"),
        ("]", "", "not JSON"),
    ],
)
def test_a_bad_index_is_refused_by_name(old, new, cause):
    Path("bad.json").write_text(VERSION_1.read_text().replace(old, new))
    with pytest.raises(ValueError, match=rf"bad\.json: .*{cause}"):
        Zoo.list("bad.json")


def test_the_command_packages_lists_and_downloads(capsys):
    def run(arguments):
        status = main(["zoo", *arguments.split()])
        return status, capsys.readouterr().out

    Path("net.onnx").write_bytes(handmade())
    assert run("package net.onnx mine --elo 1234 --description \x1b[2JPlain --folder out")[0] == 0
    assert json.loads(run("--source out --json")[1])["models"][0]["elo"] == 1234
    assert Path(run("download mine --source out")[1].strip()).read_bytes() == handmade()
    table = run("")[1]
    assert "1,234" in table and "champion" in table and "\x1b" not in table
    assert run("download nobody") == run("--source out download mine") == (1, "")


def test_a_download_does_not_take_the_name_of_the_users_own_model(publish):
    own = Zoo.package("champion", "mine")
    with pytest.warns(UserWarning, match="remains the name of your own model"):
        assert Zoo.download("mine", publish()).read_bytes() == handmade()
    assert Zoo.download("mine") == own


def test_a_download_takes_the_name_of_an_earlier_one(publish):
    Zoo.package("champion", "mine", folder="first")
    Zoo.download("mine", "first")
    assert Zoo.download("mine", publish()) == Zoo.download("mine")


def test_packaging_keeps_what_else_an_index_says(publish):
    index = publish(licence="CC0", description="By hand.", elo=1200) / "index.json"
    index.write_text(json.dumps(json.loads(index.read_text()) | {"title": "A zoo"}))
    before = json.loads(index.read_text())
    Zoo.package("champion", "other", folder=index.parent)
    after = json.loads(index.read_text())
    assert after | {"models": after["models"][:1]} == before
    Zoo.package("champion", "mine", folder=index.parent)
    mine, _ = json.loads(index.read_text())["models"]
    assert (mine["licence"], mine["elo"], mine["params"]) == ("CC0", None, 36_651)


def test_packaging_one_model_twice_gives_the_same_bytes():
    assert len({Zoo.package("champion", "mine", folder=str(n)).read_bytes() for n in range(5)}) == 1
