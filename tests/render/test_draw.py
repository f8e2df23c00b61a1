import base64
import io
import re
from xml.etree import ElementTree

import gymnasium as gym
import numpy as np
import pytest
import torch
from PIL import Image, ImageColor

from hexenv import HexGame, IllegalMoveError, Record, draw, observe
from hexenv.render.drawing import EMPTY, PLAYERS, WINNING
from hexenv.render.heat import ABOVE, BELOW, NEUTRAL, ColourScale

OPENING = [(0, 0), (1, 0), (0, 1)]
TOP, BOTTOM = ABOVE[-1], BELOW[-1]


def opening(**options):
    return HexGame.from_moves(OPENING, **options)


def elements(picture, tag):
    root = ElementTree.fromstring(picture._repr_svg_())
    return root.findall("{http://www.w3.org/2000/svg}" + tag)


def texts(picture):
    return [label.text for label in elements(picture, "text")]


def tiles(picture, colour):
    """The centre of each hexagon of that colour."""
    shapes = [each for each in elements(picture, "polygon") if each.get("fill") == colour]
    corners = [re.split("[ ,]", each.get("points")) for each in shapes]
    return [np.array(xy, float).reshape(6, 2).mean(axis=0) for xy in corners if len(xy) == 12]


def cell_at(picture, point):
    """Read from the picture of `opening()`, by where its three stones are."""
    (origin,), others = tiles(picture, PLAYERS[0]), tiles(picture, PLAYERS[1])
    steps = np.array(sorted(others, key=lambda centre: centre[1])) - origin
    return tuple(np.linalg.solve(steps.T, point - origin).round().astype(int).tolist())


def cells(picture, colour):
    return [cell_at(picture, centre) for centre in tiles(picture, colour)]


def frames(film):
    with Image.open(film) as image:
        for index in range(image.n_frames):
            image.seek(index)
            yield np.array(image.convert("RGB")), image.info["duration"]


def pixels_of(frame, colour):
    return np.argwhere(np.abs(frame - np.array(ImageColor.getrgb(colour))).max(axis=-1) < 16)


@pytest.mark.parametrize(("radius", "window"), [(None, 19), (None, 11), (4, 9), (4, 19)])
@pytest.mark.parametrize("shape", [(-1,), (1, -1), "square"])
def test_heat_over_actions_lands_on_their_cells(radius, window, shape):
    game, heat = opening(board_radius=radius), torch.zeros(window**2)
    heat[observe(game, window).cell_to_action((3, -1))] = 0.5
    heat = heat.reshape((window, window) if shape == "square" else shape).requires_grad_()
    picture = draw.board(game, heat=heat)
    assert cells(picture, TOP) == [(3, -1)]
    assert {"0.25", "0.5"} <= set(texts(picture))


def test_heat_follows_a_view_that_has_moved():
    game = HexGame.from_moves([(q + 40, r - 70) for q, r in OPENING])
    heat = np.arange(361) == observe(game).cell_to_action((42, -73))
    assert cells(draw.board(game, heat=heat), TOP) == [(2, -3)]


def test_signed_heat_has_a_colour_for_each_sign_and_none_for_what_is_masked():
    heat = {(2, 2): 4, (-2, 0): -4.0, (3, 0): np.float32(0), (1, 1): np.nan}
    picture = draw.board(opening(), heat | {(1, 2): -np.inf, (2, 0): -1e8, (2, 1): np.inf})
    drawn = [cells(picture, colour) for colour in (TOP, BOTTOM, NEUTRAL)]
    assert drawn == [[(2, 2)], [(-2, 0)], [(3, 0)]]
    assert texts(picture)[-4:-1] == ["-4", "0", "4"]


def test_heat_shows_around_a_stone_and_far_from_all():
    picture = draw.board(opening(), {(0, 0): 1, (20, 0): 1})
    assert cells(picture, TOP) == [(0, 0), (20, 0)]


def test_what_no_picture_can_hold_is_counted():
    picture = draw.board(opening(), marks=[(1000 * n, 0) for n in range(1, 11)])
    assert "Not shown: 7 of 10 marked cells" in texts(picture)


def test_limits_fix_the_scale():
    picture = draw.board(opening(), {(2, 2): 1600, (3, 0): 5000, (4, 0): -1}, limits=(0, 3200))
    assert [cells(picture, colour) for colour in ABOVE[::2]] == [[(4, 0)], [(2, 2)], [(3, 0)]]
    assert texts(picture)[-4:-1] == ["0", "1600", "3200"]


@pytest.mark.parametrize(
    ("values", "ends"),
    [([], (0, 1)), ([0], (0, 1)), ([2, 3], (0, 3)), ([-1, 3], (-3, 3)), ([-7, -5], (-7, -5))],
)
def test_a_scale_fits_its_values(values, ends):
    assert ColourScale.fitting(values) == ColourScale(*ends)


def test_close_limits_get_distinct_labels():
    picture = draw.board(opening(), {}, limits=(0.9991, 0.9993))
    assert texts(picture)[-4:-1] == ["0.9991", "0.9992", "0.9993"]


def test_marks_and_captions_stay_text():
    marks = {(2, 2): "<script>&\x00", (3, 0): 0.5349, (0, 0): np.int64(1234), (4, 0): 250.2}
    picture = draw.board(opening(), marks=marks, caption="</svg>")
    assert {"<script>&", "0.53", "1234", "250", "</svg>"} <= set(texts(picture))


def test_a_plain_mark_is_a_triangle():
    picture = draw.board(opening(), marks=np.array([(2, 2)]))
    points = [each.get("points").split() for each in elements(picture, "polygon")]
    (triangle,) = [[xy.split(",") for xy in corners] for corners in points if len(corners) == 3]
    assert cell_at(picture, np.array(triangle, float).mean(axis=0)) == (2, 2)


def test_a_line_is_numbered_in_its_players_colours_and_leaves_the_game_alone():
    game, line = opening(), [(2, 2), (3, 0), (-1, 0), (4, -4), (-2, 2)]
    picture = draw.board(game, line=line, marks=line[:1])
    discs = [each for each in elements(picture, "circle") if each.get("fill") in PLAYERS]
    numbers = [each for each in elements(picture, "text") if each.get("fill") == "#ffffff"]
    drawn = {
        cell_at(picture, np.array([disc.get("cx"), disc.get("cy")], float)): (
            int(number.text),
            PLAYERS.index(disc.get("fill")),
        )
        for disc, number in zip(discs, numbers, strict=True)
    }
    assert drawn == dict(zip(line, enumerate([0, 0, 1, 1, 0], 1), strict=True))
    assert game.moves == OPENING


def test_a_winning_line_shows_its_six():
    game = HexGame.from_position({(q, 0): 0 for q in range(4)}, to_move=0)
    assert len(tiles(draw.board(game, line=game.solve().line), WINNING)) == 6


@pytest.mark.parametrize(
    ("options", "error", "cause"),
    [
        ({"game": OPENING}, TypeError, "a HexGame or a Record"),
        ({"heat": np.zeros(80)}, ValueError, r"\(81,\) or \(9, 9\), not shape \(80,\)"),
        ({"heat": np.zeros((3, 27))}, ValueError, r"not shape \(3, 27\)"),
        ({"heat": np.zeros((7, 7))}, ValueError, "radius 4 is 9 cells wide"),
        ({"heat": "hot"}, TypeError, "heat must be numbers"),
        ({"heat": {5: 1}}, TypeError, "a cell of heat must be a pair"),
        ({"heat": {(1, 1): "1"}}, TypeError, r"the heat of \(1, 1\)"),
        ({"heat": {(1, 1): [1, 2]}}, TypeError, "must be one number"),
        ({"heat": {(4, 1): 1}}, ValueError, r"\(4, 1\), is off the board"),
        ({"heat": {}, "limits": (1, 1)}, ValueError, "limits must be"),
        ({"limits": (0, 1)}, ValueError, "no heat"),
        ({"marks": (1, 1)}, TypeError, "a mark must be a pair"),
        ({"marks": {(1, 1): None}}, TypeError, r"the mark of \(1, 1\)"),
        ({"marks": [(0, 10**400)], "game": HexGame()}, ValueError, "off the board"),
        ({"line": [(2, 2), (2, 2)]}, IllegalMoveError, "move 2 of the line: .* occupied"),
        ({"line": 3}, TypeError, "line must be a list of cells"),
        ({"caption": 3}, TypeError, "caption must be text"),
    ],
)
def test_a_board_refuses_bad_input(options, error, cause):
    with pytest.raises(error, match=cause):
        draw.board(**{"game": opening(board_radius=4)} | options)


def test_planes_are_the_same_from_every_source():
    game = opening()
    view, small = observe(game), observe(game, dtype="uint8").observation
    wanted = draw.planes(view.observation)
    for source in (game, view, {"observation": view.observation}, torch.tensor(small[None]) / 255):
        assert texts(draw.planes(source)) == texts(wanted)
    assert np.abs(draw.planes(small).to_array() - wanted.to_array().astype(int)).max() <= 2
    assert {"0: own stones", "4: stones left (all 1)"} <= set(texts(wanted))
    assert len(tiles(wanted, TOP)) == (view.observation == 1).sum()


def test_a_plane_has_q_rightward_and_r_downward():
    plane = np.zeros((1, 7, 7))
    plane[0, 3, 3], plane[0, 4, 3], plane[0, 3, 4] = 1, 0.5, -1
    picture = draw.planes(plane, names=["gradient"])
    (origin,), (along_q,), (along_r,) = (tiles(picture, each) for each in (TOP, ABOVE[2], BOTTOM))
    step = (along_q - origin)[0]
    assert step > 0
    steps = np.array([along_q, along_r]) - origin
    np.testing.assert_allclose(steps / step, [[1, 0], [0.5, 0.866]], atol=0.01)


def test_planes_of_a_bounded_board_have_only_its_cells():
    wide = observe(HexGame(board_radius=3), 11).observation * 0
    assert len(tiles(draw.planes(wide, board_radius=3), NEUTRAL)) == 7 * 37
    assert len(tiles(draw.planes(HexGame(board_radius=3)), NEUTRAL)) == 6 * 37


@pytest.mark.parametrize(
    ("shape", "options", "cause"),
    [
        ((19, 19, 7), {}, r"\(7, window, window\), not \(19, 19, 7\)"),
        ((2, 7, 9, 9), {}, "one of a batch"),
        ((), {}, r"not \(\)"),
        ((7, 8, 8), {}, r"odd width, not the shape \(7, 8, 8\)"),
        ((7, 9, 9), {"names": ["one"]}, r"shape \(1, window, window\)"),
        ((7, 9, 9), {"board_radius": 5}, "holds a board of radius 5"),
    ],
)
def test_planes_refuse_a_wrong_shape(shape, options, cause):
    with pytest.raises(ValueError, match=cause):
        draw.planes(np.zeros(shape), **options)


def test_the_suffix_chooses_the_format(tmp_path):
    picture = draw.board(opening())
    picture.save(tmp_path / "a.svg")
    picture.save(str(tmp_path / "a.PNG"), width=200)
    assert (tmp_path / "a.svg").read_text() == picture._repr_svg_()
    with Image.open(tmp_path / "a.PNG") as saved:
        assert np.array_equal(saved, picture.to_array(200)) and saved.width == 200
    assert picture._repr_png_().startswith(b"\x89PNG")


def test_a_refused_save_loses_nothing(tmp_path):
    for name in ("games.json", "a.png"):
        (tmp_path / name).write_text("mine")
    with pytest.raises(ValueError, match=r"must end in \.svg or \.png"):
        draw.board(opening()).save(tmp_path / "games.json")
    with pytest.raises(ValueError, match="width must be"):
        draw.board(opening()).save(tmp_path / "a.png", width=0)
    with pytest.raises(ValueError, match=r"must end in \.gif"):
        draw.animation(opening()).save(tmp_path / "a.png")
    with pytest.raises(FileNotFoundError, match="missing"):
        draw.board(opening()).save(tmp_path / "missing" / "a.svg")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine", "mine"]


@pytest.mark.parametrize("radius", [None, 4])
def test_a_film_has_a_still_frame_for_each_stone(radius, tmp_path):
    game = HexGame.from_moves([(0, 0), (4, 0), (0, 4), (-4, 0)], board_radius=radius)
    film = draw.animation(game, seconds=0.1, width=256)
    game.undo()  # It has taken what it needs.
    film.save(tmp_path / "a.gif")
    pictures, durations = zip(*frames(tmp_path / "a.gif"), strict=True)
    assert durations == (100, 100, 100, 100, 3000)
    blue = [len(pixels_of(picture, PLAYERS[1])) for picture in pictures]
    assert blue[:2] == [0, 0] and 0 < blue[2] < blue[3]
    first, second = (pixels_of(picture, PLAYERS[0]).mean(axis=0) for picture in pictures[1:3])
    assert np.abs(first - second).max() < 1
    shown = re.search('base64,(.*?)"', film._repr_html_())[1]
    assert base64.b64decode(shown) == (tmp_path / "a.gif").read_bytes()


def test_a_film_of_a_record_starts_at_its_set_up():
    game = HexGame.triangle()
    game.place(2, 2)
    start, _ = frames(io.BytesIO(draw.animation(Record.from_game(game), width=256)._gif))
    assert len(pixels_of(start[0], PLAYERS[0])) and not len(pixels_of(start[0], PLAYERS[1]))
    assert len(list(frames(io.BytesIO(draw.animation(HexGame(), width=64)._gif)))) == 1


def test_a_record_gives_its_names_and_its_result():
    record = Record(OPENING, 1, {"playercross": "Ann", "playercircle": "Bea"})
    assert "O won off the board (X: Ann, O: Bea)" in texts(draw.board(record))


def test_too_long_a_film_is_refused():
    with pytest.raises(ValueError, match="at most 1,000 moves, and this game has 1,001"):
        draw.animation(HexGame.from_moves([(4 * n, n % 3) for n in range(1001)]))


def test_games_and_envs_show_their_bound():
    assert HexGame(board_radius=5)._repr_svg_().count(EMPTY) == 91
    pictures = []
    for mode in ("ansi", "rgb_array"):
        env = gym.make("HexConnect6-Small-v0", seat=0, render_mode=mode)
        env.reset(seed=0)
        pictures.append(env.render())
    assert pictures[0].count(".") == 91
    ys, xs = pixels_of(pictures[1], "#77736a").T
    assert np.ptp(xs) > 450 and np.ptp(ys) > 400 and len(xs) > 1500
