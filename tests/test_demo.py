import sys

from PIL import Image

from scripts import demo


def test_the_demo_trains_scores_and_draws(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["demo", "--minutes=0.02", "--games=2", "--sims=8"])
    demo.main()
    assert capsys.readouterr().out.count("Score") == len(demo.BASELINES)
    with Image.open(next(tmp_path.glob("runs/*/game.png"))) as picture:
        assert picture.size == demo.PICTURE_SIZE
