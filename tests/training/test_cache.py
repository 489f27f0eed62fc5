import numpy as np
import pytest

import napari_ibd as ibd
from napari_ibd.models.config import Feed
from napari_ibd.models.devices import choose_device
from napari_ibd.models.encoders import load_encoder
from napari_ibd.training import cache as caches
from napari_ibd.training.embeddings import embed
from napari_ibd.training.examples import cut_examples, feed_for

FEED = Feed(size=64, mpp=8, overlap=0.5)


def refuse(*arguments):
    raise AssertionError("this was done once already")


def test_training_sees_the_pixels_that_inference_reads_even_with_little_memory(slides, monkeypatch):
    monkeypatch.setattr(caches, "MEMORY_BYTES", 3 * 64 * 64 * 3)
    examples = cut_examples(ibd.read_cohort(slides), FEED)
    assert min(examples.pixels.counts) > caches.BLOCK
    for row in examples.tables["active"].sample(20, random_state=0).itertuples():
        read = FEED.read(ibd.open_slide(slides.parent / row.slide), row.x, row.y)
        np.testing.assert_array_equal(examples.pixels[[row.Index]][0], read)


def test_patches_and_embeddings_are_made_once(slides, frozen, monkeypatch):
    def embeddings():
        feed = Feed(size=64, mpp=16)
        pixels = cut_examples(ibd.read_cohort(slides), feed).pixels
        return embed(pixels, load_encoder(frozen["encoder"], feed), choose_device("cpu"))[range(30)]

    first = embeddings()
    monkeypatch.setattr("napari_ibd.slides.slide.Slide.read", refuse)
    monkeypatch.setattr("napari_ibd.inference.engine.Engine.run", refuse)
    np.testing.assert_array_equal(embeddings(), first)


def test_a_file_lost_from_the_cache_is_never_read_as_black(images):
    pixels = cut_examples(ibd.read_cohort(images), FEED).pixels
    next(p for p in (pixels.paths[0] / "c").rglob("*") if p.is_file()).unlink()
    with pytest.raises(ibd.IbdError, match="cache is damaged"):
        pixels[[0]]


def test_ready_cut_images_set_the_scale_and_the_padding(images):
    feed = feed_for(ibd.read_cohort(images), Feed(size=64, mpp=8, padding="black"))
    assert (feed.mpp, feed.padding) == (80 * 2 / 64, "glass")


def test_a_cache_that_was_cleaned_down_to_its_folders_says_what_to_do(slides, cache):
    cohort, feed = ibd.read_cohort(slides), Feed(size=64, mpp=16)
    cut_examples(cohort, feed)
    for file in list(cache.rglob("zarr.json")):
        file.unlink()
    with pytest.raises(ibd.IbdError, match=r"cache is damaged.*Delete it"):
        cut_examples(cohort, feed)
