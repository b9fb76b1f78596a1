import html
import io
import re

import numpy as np
import pytest
import torch
from hypothesis import example, given
from hypothesis import strategies as st
from PIL import Image, ImageSequence
from tensorboard.plugin_util import markdown_to_safe_html, safe_html

from rlexp.core.errors import RlexpError
from rlexp.signals.media import Reel
from rlexp.signals.signals import Signals


def logged(kind, contents):
    signals, shown = Signals(), []
    signals.show = shown.append
    getattr(signals, kind)("x", contents)
    (medium,) = shown
    assert medium.tag == f"x/{kind}"
    return medium


def opened(medium):
    return Image.open(io.BytesIO(medium.image.encoded_image_string))


MARKUP = ["</pre>", "<img src=x>", "![a](b)", "**", "# ", "```", "~~~", "\n", "&lt;", "|-|", "é"]


@given(st.lists(st.sampled_from(MARKUP)).map("".join))
@example("\n```\n<b>\n```\n\n[a]: b\n\n")
def test_markup_stays_text_with_markdown_on_or_off(markup):
    words = f"a{markup}z"
    (stored,) = logged("text", words).tensor.string_val
    for render in markdown_to_safe_html, safe_html:
        inside = re.fullmatch(r"<pre>([^<>]*)</pre>", render(stored), re.DOTALL)
        assert html.unescape(inside[1]) == words


def test_a_histogram_counts_the_finite_values_of_a_tensor():
    values = torch.tensor([[0, 0.5, 1.5], [30, np.nan, -np.inf]], requires_grad=True)
    found = logged("histogram", values).histo
    assert (found.min, found.max, found.num, found.sum, found.sum_squares) == (0, 30, 4, 32, 902.5)
    assert list(found.bucket_limit) == list(range(1, 31))
    assert list(found.bucket) == [2, 1, *[0] * 27, 1]


@given(st.lists(st.floats(width=32, allow_nan=False, allow_infinity=False)))
@example([1e30, 1e30])
@example([1.0, 1 + 2**-52])
def test_every_value_is_counted_in_its_own_bucket(values):
    found = logged("histogram", values).histo
    below = [sum(value <= limit for value in values) for limit in found.bucket_limit]
    assert np.cumsum(found.bucket).tolist() == below
    assert below[-1] == len(values)


@pytest.mark.parametrize(
    ("pixels", "colour"),
    [
        (np.full((2, 3, 3), [1, 2, 3], np.uint8), (1, 2, 3)),
        (np.full((2, 3, 4), [-5, 2, 300, 255]), (0, 2, 255)),
        (torch.full((2, 3, 1), 0.2), (51, 51, 51)),
        (np.full((2, 3), np.nan), (0, 0, 0)),
        ([[True] * 3] * 2, (255, 255, 255)),
    ],
)
def test_a_picture_keeps_its_colours(pixels, colour):
    image = opened(logged("picture", pixels))
    assert image.size == (3, 2)
    assert image.getcolors() == [(6, colour)]


@pytest.mark.parametrize("shape", [(5,), (3, 8, 8), (0, 4, 3), (2, 4, 4, 3)])
def test_what_is_no_picture_is_refused(shape):
    with pytest.raises(RlexpError, match=re.escape(f"not {list(shape)}")):
        logged("picture", np.zeros(shape))


def test_a_long_and_large_video_is_thinned_and_shrunk():
    frames = (np.full((4, 640), number // 2, np.uint8) for number in range(500))
    film = opened(logged("video", frames))
    assert film.size == (320, 2)
    greys = [frame.convert("L").getpixel((0, 0)) for frame in ImageSequence.Iterator(film)]
    assert greys == list(range(0, 250, 2))


@pytest.mark.parametrize("sides", [[], [2, 3]])
def test_a_video_needs_frames_of_one_size(sides):
    with pytest.raises(RlexpError, match="frames of one size"):
        logged("video", [np.zeros((side, side)) for side in sides])


def test_a_reel_draws_few_of_the_frames_that_it_drops():
    reel, drawn = Reel(most_frames=4), []
    for number in range(17):
        reel.offer(lambda number=number: drawn.append(number) or [[number]])
    assert drawn == [0, 1, 2, 3, 4, 6, 8, 12, 16]
    assert [frame.getpixel((0, 0))[0] for frame in reel.frames] == [0, 8, 16]
