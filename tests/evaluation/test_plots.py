import sys

import numpy as np
import pytest

import fastrec as fr
from fastrec.evaluation import plots


@pytest.fixture(scope="module")
def frame(shop):
    return fr.evaluate({r"$\bad{$ off": fr.Popularity(), "$5 or $6": fr.ItemCF()}, *shop)


def test_points_and_bars_are_the_frames(frame):
    [axes] = plots.comparison(frame, metrics="R@10").axes
    bars, points = axes.collections
    assert np.array_equal(points.get_offsets()[:, 0], frame["R@10"])
    assert np.array_equal(np.array(bars.get_segments())[:, :, 0], frame[["R@10 low", "R@10 high"]])


def test_names_stay_text(frame, tmp_path):
    labels = plots.comparison(frame, tmp_path / "plot.svg").axes[0].get_yticklabels()
    assert [label.get_text() for label in labels] == list(frame.index)
    assert not any(label.get_parse_math() for label in labels)


@pytest.mark.parametrize("confidence", [None, 0.9])
def test_any_result_can_be_drawn(shop, tmp_path, confidence):
    options = {"cart_size": [0, None, 500], "by": "item", "confidence": confidence}
    figure = plots.comparison(fr.evaluate(fr.ItemCF(), *shop, **options), tmp_path / "plot.PNG")
    assert len(figure.axes) == 8
    assert (tmp_path / "plot.PNG").read_bytes().startswith(b"\x89PNG")


def test_bad_requests_write_nothing(frame, tmp_path):
    with pytest.raises(ValueError, match="picture format"):
        plots.comparison(frame, tmp_path / "results.csv")
    with pytest.raises(ValueError, match="no metric 'R@3'"):
        plots.comparison(frame, tmp_path / "plot.png", metrics="R@3")
    with pytest.raises(ValueError, match="no metric to plot"):
        plots.comparison(frame[["baskets"]], tmp_path / "plot.png")
    assert not list(tmp_path.iterdir())


def test_without_matplotlib_the_error_says_what_to_install(frame, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.figure", None)
    with pytest.raises(ImportError, match="pip install matplotlib"):
        plots.comparison(frame)
