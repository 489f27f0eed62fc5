"""An imported model answers as Keras does."""

import numpy as np
import pytest
from scipy.special import expit, softmax

import napari_ibd as ibd
from napari_ibd.models.keras import importer
from napari_ibd.models.keras.conversion import NotPlainError
from napari_ibd.models.section_cnn import SectionCNN
from napari_ibd.slides.writer import write_slide


def stack(keras, *layers, size=21):
    """With batch-norm statistics and scales that matter, negative ones too."""
    model = keras.Sequential([keras.Input((size, size, 3)), *layers])
    rng = np.random.default_rng(0)
    for weight in model.weights:
        if weight.name in ("gamma", "beta", "moving_mean", "bias"):
            weight.assign(rng.normal(0, 1 if weight.name == "gamma" else 0.3, weight.shape))
        elif weight.name == "moving_variance":
            weight.assign(rng.uniform(0.2, 2, weight.shape))
    return model


def residual(keras):
    image = keras.Input((21, 21, 3))
    added = keras.layers.Conv2D(3, 3, padding="same")(image) + image
    return keras.Model(image, keras.layers.Conv2D(4, 3, 2, activation="relu")(added))


def architecture(model):
    return model.config.networks[0].architecture


def refuse(*_):
    raise NotPlainError


@pytest.mark.parametrize("suffix", [".keras", ".h5"])
def test_the_published_cnn_takes_the_fast_path(keras, imported, answers, suffix):
    k, layers = keras.layers, []
    for filters in (16, 32, 64, 128):
        layers += [k.Conv2D(filters, 3, activation="elu", kernel_regularizer="l1")]
        layers += [k.BatchNormalization(), k.MaxPooling2D(), k.Dropout(0.1)]
    head = [k.GlobalMaxPooling2D(), k.Dense(256, "elu"), k.Dropout(0.3), k.Dense(1, "sigmoid")]
    source = stack(keras, *layers, *head, size=128)
    model = imported(source, suffix, findings=["active"])
    outputs, images = answers(model)
    network = model.config.networks[0]
    assert (network.architecture, model.findings) == ("keras-stack", ["active"])
    assert (network.cam_origin, network.cam_step) == (SectionCNN.CAM_ORIGIN, SectionCNN.CAM_STEP)
    assert expit(outputs.logits) == pytest.approx(source(images).numpy(), abs=1e-5)


@pytest.mark.parametrize(
    ("name", "top", "expected"),
    [("pretrainedResnet", 255, "keras-graph"), ("vww_96", 1, "keras-stack")],
)
def test_real_keras_2_models(keras, imported, answers, data, name, top, expected):
    path = data / "keras" / f"{name}.h5"
    model = imported(path, input_range=f"0-{top}")
    outputs, images = answers(model)
    source = importer.open_keras(path).model
    assert architecture(model) == expected
    assert expit(outputs.logits) == pytest.approx(source(images * top).numpy(), abs=1e-4)


def test_plain_layers_convert_with_the_grad_cam_of_tensorflow(
    keras, imported, answers, monkeypatch
):
    k = keras.layers
    source = stack(
        keras,
        *(k.Rescaling(1 / 128, -1), k.RandomFlip(), k.ZeroPadding2D(((0, 1), (1, 0)))),
        *(k.Conv2D(6, (3, 4), 2, "same", use_bias=False), k.BatchNormalization(scale=False)),
        *(k.ReLU(6), k.Conv2D(4, 2, padding="same", dilation_rate=2, groups=2), k.LeakyReLU(0.1)),
        *(k.MaxPooling2D(3, 2, "same"), k.DepthwiseConv2D(2, depth_multiplier=2), k.ELU(0.5)),
        *(k.SeparableConv2D(5, 2, activation="gelu"), k.AveragePooling2D(2), k.Flatten()),
        *(k.Dense(7, "swish"), k.BatchNormalization(center=False), k.Dense(3), k.Softmax()),
    )
    converted = imported(source, input_range="0-255")
    monkeypatch.setattr(importer, "convert", refuse)
    graph = imported(source, input_range="0-255")
    (ours, images), (theirs, _) = answers(converted), answers(graph)
    assert [architecture(converted), architecture(graph)] == ["keras-stack", "keras-graph"]
    assert expit(ours.logits) == pytest.approx(source(images * 255, training=False).numpy(), 1e-4)
    for kind, values in vars(ours).items():
        assert values == pytest.approx(getattr(theirs, kind), abs=1e-5)


def test_a_nested_graph_gives_grad_cam_and_embedding(keras, imported, answers):
    k = keras.layers
    scaling = k.Normalization()
    scaling.adapt(np.random.default_rng(0).random((2, 21, 21, 3)))
    base, head = residual(keras), k.Dense(2, "sigmoid")
    source = stack(keras, scaling, base, k.GlobalAveragePooling2D(), head)
    model = imported(source)
    outputs, images = answers(model)
    features = base(scaling(images)).numpy()
    assert architecture(model) == "keras-graph"
    assert expit(outputs.logits) == pytest.approx(source(images).numpy(), abs=1e-5)
    assert outputs.embedding == pytest.approx(features.mean((1, 2)), abs=1e-5)
    cam = np.einsum("nhwc,cf->nfhw", features, head.kernel.numpy()) / 10**2
    assert outputs.cam == pytest.approx(cam, abs=1e-6)
    assert (model.config.networks[0].cam_origin, model.config.networks[0].cam_step) == (1.5, 2)


@pytest.mark.parametrize("plain", [True, False])
def test_a_two_logit_twin_has_the_same_grad_cam(keras, imported, answers, plain):
    k = keras.layers
    trunk = [k.Conv2D(4, 3, activation="relu") if plain else residual(keras)]
    two = stack(keras, *trunk, k.GlobalMaxPooling2D(), k.Dense(2, "softmax"))
    one = keras.Sequential([keras.Input((21, 21, 3)), *two.layers[:-1], k.Dense(1, "sigmoid")])
    one.layers[-1].set_weights([np.diff(weight) for weight in two.layers[-1].get_weights()])
    lone, pair = (answers(imported(source))[0].cam for source in (one, two))
    assert np.abs(lone).max() > 1e-4
    assert pair == pytest.approx(np.concatenate([-lone, lone], axis=1), abs=1e-6)


@pytest.mark.parametrize("loss", ["binary_crossentropy", "categorical_crossentropy"])
def test_raw_logits_are_read_by_the_loss(keras, imported, answers, loss):
    k = keras.layers
    source = stack(keras, k.Conv2D(2, 3), k.GlobalAveragePooling2D(), k.Dense(3), size=None)
    source.compile(loss=loss)
    outputs, images = answers(imported(source, size=16))
    raw = source(images).numpy()
    expected = expit(raw) if "binary" in loss else softmax(raw, 1)
    assert expit(outputs.logits) == pytest.approx(expected, abs=1e-5)


def test_a_graph_scores_a_slide_in_the_engine(keras, imported, tmp_path):
    k = keras.layers
    source = stack(keras, residual(keras), k.GlobalMaxPooling2D(), k.Dense(1, "sigmoid"))
    pixels = np.full((400, 400, 3), 245, np.uint8)
    pixels[100:300, 100:300] = np.random.default_rng(0).normal((180, 100, 170), 15, (200, 200, 3))
    write_slide(tmp_path / "slide.tif", pixels, mpp=8)
    slide = ibd.open_slide(tmp_path / "slide.tif")
    result = ibd.predict(slide, [imported(source)])
    patch = result.patches.dropna(subset="p_class_1").iloc[20]
    seen = slide.read(patch.x, patch.y, 21, 21, 8)[None]
    assert patch.p_class_1 == pytest.approx(source(seen / 255).numpy().item(), abs=1e-4)
    assert np.isfinite(np.asarray(result.cam("class_1"))).any()
    assert result.sections["class_1_call"][0] in ("yes", "no")
