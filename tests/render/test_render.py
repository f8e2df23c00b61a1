import re
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import ImageColor

from hexenv.render import Scene, printable, to_rgb, to_svg, to_text
from hexenv.render.drawing import PLAYERS

FAR = 10**9
ENDS = ("x1", "y1", "x2", "y2")
OPENING = Scene({(0, 0): 0, (1, 0): 1, (0, 1): 1}, last=[(1, 0), (0, 1)])
HOSTILE = '<script>&"\x1b[2J\x00\u202e\ud800\uffff\nZoë'
SCENES = {
    "empty": Scene({}),
    "opening": OPENING,
    "wide": Scene({(q, 0): q % 2 for q in range(1000)}, last=[(999, 0)]),
    "full": Scene({(q, r): (q + r) % 2 for q in range(100) for r in range(100)}),
    "corner": Scene({(FAR, -FAR): 0, (FAR - 1, -FAR): 1}),
    "far in q alone": Scene({(-FAR, 5): 0}),
    "colonies": Scene({(0, 0): 0, (FAR, 0): 1, (-FAR, FAR): 0}),
    "scattered": Scene({(1000 * i, 0): i % 2 for i in range(50)}),
    "small board": Scene({(3, 0): 0, (-3, 3): 1, (0, -3): 1}, last=[(3, 0)], board_radius=3),
    "largest board": Scene({(23, -23): 0, (-23, 0): 1, (0, 23): 1}, board_radius=23),
    "numpy": Scene({(np.int32(FAR), np.int32(FAR)): 0, (np.int32(-FAR), np.int32(-FAR)): 1}),
}
each_scene = pytest.mark.parametrize("scene", SCENES.values(), ids=SCENES)


def elements(svg, tag):
    return ElementTree.fromstring(svg).findall("{http://www.w3.org/2000/svg}" + tag)


def not_shown(picture):
    note = re.search(r"Not shown: ([\d,]+) of", picture)
    return int(note[1].replace(",", "")) if note else 0


def pixels_of(picture, player):
    return np.argwhere((picture == ImageColor.getrgb(PLAYERS[player])).all(axis=-1))


def read_stones(text):
    """Reads a text board as a person would: r from the side, q from a label and its diagonal."""
    stones = {}
    for board in text.split("\n\n"):
        labels, ticks, *rows = board.splitlines()
        first_q, tick = int(labels.split()[1]), ticks.index("\\")
        for down, row in enumerate(rows, start=1):
            for stone in re.finditer("[XO]", row):
                q = first_q + (stone.start() - tick - down) // 2
                stones[q, int(row.split()[-1])] = "XO".index(stone[0])
    return stones


def test_text_shows_the_board_with_its_labels():
    assert to_text(OPENING).splitlines() == [
        r"q     -2   0   2   4",
        r"       \   \   \   \ ".rstrip(),
        r"r=-3  . . . . . . . .  -3",
        r" r=-2  . . . . . . . .  -2",
        r"  r=-1  . . . . . . . .  -1",
        r"    r=0  . . . X(O). . .  0",
        r"     r=1  . . .(O). . . .  1",
        r"      r=2  . . . . . . . .  2",
        r"       r=3  . . . . . . . .  3",
        r"        r=4  . . . . . . . .  4",
        r"                \   \   \   \ ".rstrip(),
        r"               -2   0   2   4",
        r"Last: (1, 0) (0, 1)",
    ]


def test_text_shows_a_bounded_board_whole_and_nothing_beyond():
    assert to_text(SCENES["small board"]).splitlines() == [
        r"q       0 1 2 3",
        r"        \ \ \ \ ".rstrip(),
        r"   r=-3  O . . .  -3",
        r"  r=-2  . . . . .  -2",
        r" r=-1  . . . . . .  -1",
        r" r=0  . . . . . .(X) 0",
        r"  r=1  . . . . . .  1",
        r"   r=2  . . . . .  2",
        r"    r=3  O . . .  3",
        r"            \   \ ".rstrip(),
        r"           -2   0",
        r"Last: (3, 0)",
    ]


@pytest.mark.parametrize("radius", [3, 9, 23])
def test_svg_shows_each_cell_of_a_bounded_board_inside_one_closed_edge(radius):
    svg = to_svg(Scene({}, board_radius=radius))
    assert len(elements(svg, "polygon")) == 3 * radius * (radius + 1) + 1
    edge = np.array([[float(line.get(key)) for key in ENDS] for line in elements(svg, "line")])
    assert len(edge) == 6 * (2 * radius + 1)
    gaps = np.abs(edge[:, None, :2] - edge[None, :, 2:]).max(axis=-1).min(axis=1)
    assert gaps.max() < 0.11 and edge.min() > 0 and edge.max() < 560


def test_text_brackets_the_winning_run():
    run = [(q, 0) for q in range(6)]
    text = to_text(Scene(dict.fromkeys([*run, (6, 1)], 0), last=[(6, 1), (5, 0)], winning=run))
    assert ".[X X X X X X]." in text
    assert text.endswith("Winning run: (0, 0) to (5, 0)")


@each_scene
def test_text_puts_each_stone_where_the_labels_say_or_counts_it(scene):
    text = to_text(scene)
    shown = read_stones(text)
    assert shown.items() <= scene.stones.items()
    assert len(shown) + not_shown(text) == len(scene.stones)
    assert len(text) < 20_000


@each_scene
def test_svg_draws_each_stone_or_counts_it(scene):
    svg = to_svg(scene)
    drawn = sum(tile.get("fill") in PLAYERS for tile in elements(svg, "polygon"))
    assert drawn + not_shown(svg) == len(scene.stones)
    assert len(svg) < 2_000_000


@each_scene
def test_pixels_show_the_stones(scene):
    picture = to_rgb(scene)
    assert (picture.shape, picture.dtype) == ((512, 512, 3), np.uint8)
    assert any(len(pixels_of(picture, player)) for player in (0, 1)) == bool(scene.stones)


def test_each_colony_gets_a_panel():
    assert read_stones(to_text(SCENES["colonies"])) == SCENES["colonies"].stones


def test_a_game_too_large_to_show_keeps_the_latest_stones_in_view():
    scene = Scene(SCENES["wide"].stones, last=[(3, 0), (700, 0)])
    assert read_stones(to_text(scene)).keys() >= {(3, 0), (700, 0)}


@pytest.mark.parametrize("size", [(1, 1), (64, 48), (301, 700), (2000, 30)])
def test_size_is_width_then_height(size):
    assert to_rgb(SCENES["colonies"], size).shape == (size[1], size[0], 3)


def test_an_impossible_size_is_refused():
    with pytest.raises(ValueError, match="not 0 by 10"):
        to_rgb(OPENING, (0, 10))


def test_positive_r_is_drawn_down_and_to_the_right():
    picture = to_rgb(Scene({(0, 0): 0, (0, 3): 1}))
    assert (pixels_of(picture, 1).mean(axis=0) > pixels_of(picture, 0).mean(axis=0)).all()


def test_a_frame_keeps_the_stones_still():
    frame = {(0, 0), (12, 3)}
    before = to_rgb(Scene({(0, 0): 0}), frame=frame)
    after = to_rgb(Scene({(0, 0): 0, (12, 3): 1}, last=[(12, 3)], caption="Turn 1"), frame=frame)
    assert np.array_equal(pixels_of(before, 0), pixels_of(after, 0))


def test_a_frame_too_large_to_show_follows_the_play():
    assert np.array_equal(to_rgb(OPENING, frame=SCENES["wide"].stones), to_rgb(OPENING))


def test_players_differ_by_shape():
    svg = to_svg(OPENING)
    assert (len(elements(svg, "line")), len(elements(svg, "circle"))) == (2, 2)


def test_printable_drops_what_a_terminal_would_obey():
    assert printable(HOSTILE) == '<script>&"[2J Zoë'


def test_captions_stay_plain_text():
    scene = Scene({}, caption=HOSTILE)
    assert to_text(scene).splitlines()[0] == printable(HOSTILE)
    assert printable(HOSTILE) in [label.text for label in elements(to_svg(scene), "text")]
    assert not np.array_equal(to_rgb(scene), to_rgb(Scene({})))


def test_a_long_caption_is_cut():
    caption = to_text(Scene({}, caption="name" * 1000)).splitlines()[0]
    assert caption.endswith("...")
    assert len(caption) == 200


def test_importing_does_not_load_pillow():
    check = "import sys, hexenv.render; sys.exit('PIL' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0
