"""Which Keras files are taken, and what is said about the rest."""

import json
import subprocess
import sys

import numpy as np
import pytest
from scipy.special import expit

import napari_ibd as ibd
from napari_ibd.models.keras import classifier, libraries
from napari_ibd.models.keras.description import vetted


def small(keras, *layers, shape=(8, 8, 3), activation="sigmoid"):
    k = keras.layers
    head = [k.Flatten(name="flat"), k.Dense(1, activation, name="last")]
    return keras.Sequential([keras.Input(shape), *layers, *head])


def keras_2(kind, name, *after, **config):
    """A layer as Keras 2 describes it. `after` is the layer that feeds it, and which call."""
    links = [[[*after, 0, {}]]] if after else []
    config |= {"name": name}
    return {"class_name": kind, "name": name, "config": config, "inbound_nodes": links}


def keras_2_model(name, *layers, after=(), last_call=0):
    start = keras_2("InputLayer", "image", batch_input_shape=[None, 8, 8, 3])
    ends = {
        "input_layers": [["image", 0, 0]],
        "output_layers": [[layers[-1]["name"], last_call, 0]],
    }
    return keras_2("Functional", name, *after, layers=[start, *layers], **ends)


def test_a_nested_keras_2_model_in_hdf5_named_keras(keras, imported, answers, tmp_path):
    import h5py

    k, image = keras.layers, keras.Input((8, 8, 3))
    base = keras.Model(image, k.BatchNormalization()(k.DepthwiseConv2D(3)(image)), name="base")
    source = small(keras, base)
    source.save(tmp_path / "old.h5")
    depthwise = keras_2("DepthwiseConv2D", "deep", "image", 0, kernel_size=[3, 3], groups=1)
    norm = keras_2("BatchNormalization", "norm", "deep", 0, axis=[3])
    description = keras_2_model(
        "whole",
        keras_2_model("base", depthwise, norm, after=("image", 0)),
        keras_2("Flatten", "flat", "base", 1),
        keras_2("Dense", "last", "flat", 0, units=1, activation="sigmoid"),
    )
    with h5py.File(tmp_path / "old.h5", "r+") as file:
        file.attrs["model_config"] = json.dumps(description)
    outputs, images = answers(imported((tmp_path / "old.h5").rename(tmp_path / "old.keras")))
    assert expit(outputs.logits) == pytest.approx(source(images).numpy(), abs=1e-5)


@pytest.mark.parametrize("suffix", [".keras", ".h5"])
def test_a_nested_lambda_is_refused_before_keras_loads_it(keras, imported, monkeypatch, suffix):
    inner = keras.Sequential([keras.layers.Lambda(lambda x: x * 2, name="double")])
    monkeypatch.setattr(keras.models, "load_model", lambda *_, **__: pytest.fail("loaded"))
    with pytest.raises(ibd.ModelError, match=r"saved.*'double' \(Lambda\) could run code"):
        imported(small(keras, inner), suffix)


@pytest.mark.parametrize(
    "layer",
    [
        keras_2("TFSMLayer", "odd"),
        keras_2("Dense", "odd") | {"module": "own_layers"},
        keras_2("Dense", "odd", activation={"class_name": "function", "config": "own"}),
    ],
)
def test_only_known_classes_from_keras_itself_pass(layer):
    with pytest.raises(ValueError, match="the layer 'odd'"):
        vetted(keras_2_model("whole", layer))


def test_a_stored_model_is_vetted_again(keras, imported, tmp_path):
    imported(small(keras, keras.layers.LayerNormalization(name="edited")))
    config = tmp_path / "model" / "config.json"
    config.write_text(config.read_text().replace('"LayerNormalization"', '"Lambda"'))
    with pytest.raises(ibd.ModelError, match=r"'edited' \(Lambda\) could run code"):
        ibd.load_model(config.parent)


@pytest.mark.parametrize(
    ("built", "options", "message"),
    [
        ({}, {"mpp": None}, "--mpp"),
        ({}, {"input_range": "0-2"}, "--input-range 0-1 or 0-255"),
        ({}, {"mpp": -1}, "mpp: Input should be greater"),
        ({}, {"size": 9}, "takes images of 8 px, not 9"),
        ({}, {"findings": ["a", "b"]}, "has 1 output, not 2"),
        ({"shape": (8, 8, 1)}, {}, "one square RGB image"),
        ({"shape": (8, 9, 3)}, {}, "one square RGB image"),
        ({"activation": "relu"}, {}, "is no classifier"),
        ({"activation": "softmax"}, {}, "softmax over one output"),
    ],
)
@pytest.mark.filterwarnings("ignore:You are using a softmax over axis")
def test_bad_input_names_file_and_cause(keras, imported, tmp_path, built, options, message):
    with pytest.raises(ibd.ModelError, match=f"saved.keras: .*{message}"):
        imported(small(keras, **built), **options)
    assert not (tmp_path / "model").exists()


def test_an_open_size_has_to_be_given(keras, imported):
    with pytest.raises(ibd.ModelError, match="--size"):
        imported(small(keras, keras.layers.GlobalMaxPooling2D(), shape=(None, None, 3)))


def test_answers_that_differ_from_keras_stop_the_import(keras, imported, monkeypatch):
    monkeypatch.setattr(classifier, "expit", lambda logits: expit(logits) + 2e-4)
    with pytest.raises(ibd.ModelError, match=r"differ from Keras's by 0\.0002"):
        imported(small(keras, activation=None))


def test_files_that_hold_no_model(keras, imported, tmp_path):
    small(keras).save_weights(tmp_path / "only.weights.h5")
    (tmp_path / "text.h5").write_text("hello")
    (tmp_path / "cut.h5").write_bytes((tmp_path / "only.weights.h5").read_bytes()[:900])
    (tmp_path / "saved_model.pb").touch()
    for name, message in {
        "only.weights.h5": "holds no layers",
        "text.h5": "not a Keras model",
        "cut.h5": "cannot be read",
        "absent.h5": "no such file",
        "": "a SavedModel",
    }.items():
        with pytest.raises(ibd.ModelError, match=f"{name}: {message}"):
            imported(tmp_path / name)


def test_a_missing_extra_says_what_to_install(tmp_path, monkeypatch):
    monkeypatch.setattr(libraries, "find_spec", lambda name: None)
    (tmp_path / "any.h5").touch()
    with pytest.raises(ibd.ModelError, match=r"any.h5: .*napari-ibd\[tensorflow\]"):
        ibd.import_model(tmp_path / "any.h5", mpp=1, input_range="0-1")


def test_only_a_converted_model_runs_without_the_extra(keras, imported, answers, monkeypatch):
    plain, graph = imported(small(keras)), imported(small(keras, keras.layers.UnitNormalization()))
    monkeypatch.setattr(libraries, "find_spec", lambda name: None)
    assert np.isfinite(answers(plain)[0].cam).all()
    with pytest.raises(ibd.ModelError, match="needs TensorFlow"):
        answers(graph)


def test_the_command_prints_the_card_and_no_log_noise(keras, tmp_path):
    small(keras, keras.layers.LayerNormalization()).save(tmp_path / "net.keras")
    command = "model import net.keras --out m --mpp 2 --input-range 0-255 --finding active"
    done = subprocess.run(
        [sys.executable, "-m", "napari_ibd", *command.split()],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert done.stderr == "It gives Keras's probabilities to within 0.0001, and is saved in m.\n"
    assert "RGB, 0-255" in done.stdout
    assert ibd.load_model(tmp_path / "m").findings == ["active"]
