import json
import os
import pickle
import struct

import numpy as np
import pandas as pd
import pytest
from forecasting import format_1, release_0_1
from oracles import building

import onlinefc as ofc
from onlinefc.forecasting.state import container
from onlinefc.transforms import TRANSFORMS


@pytest.fixture
def forecaster():
    model = ofc.ForecastModel("y", {"F": "bspline(lp(F, 0.5), df=4)", "mu": "one()"}, 3)
    return model.fit(building(500, horizons=3, tz="Asia/Kolkata")).forecaster


def test_a_loaded_forecaster_is_the_saved_one(forecaster, tmp_path):
    forecaster.save(tmp_path / "house.ofc")
    loaded = ofc.load(str(tmp_path / "house.ofc"))
    pd.testing.assert_frame_equal(loaded.predict([80, 95]), forecaster.predict([80, 95]))
    assert loaded.model == forecaster.model
    assert [path.name for path in tmp_path.iterdir()] == ["house.ofc"]


@pytest.mark.parametrize("name", ["plain", "auto"])
def test_a_file_of_format_1_loads_and_continues(name):
    expected = json.loads((format_1.FOLDER / "expected.json").read_text())[name]
    found = format_1.carry_on(ofc.load(format_1.FOLDER / f"{name}.ofc"))
    np.testing.assert_allclose(found, expected, rtol=1e-9)


@pytest.mark.parametrize("name", release_0_1.NAMES)
def test_what_the_first_release_stored_gives_its_forecasts(name):
    folder = release_0_1.FOLDER
    expected = json.loads((folder / "expected.json").read_text())[name]
    loaded = ofc.load(folder / f"{name}.ofc")
    saved_again = ofc.Forecaster.from_bytes(loaded.to_bytes())
    model = ofc.from_toml((folder / f"{name}.toml").read_text())
    refitted = model.fit(release_0_1.saved_data(name), accept_late="1d").forecaster
    for forecaster in (loaded, saved_again, refitted):
        np.testing.assert_allclose(release_0_1.carry_on(name, forecaster), expected, rtol=1e-9)


def test_a_failed_save_leaves_the_old_file(forecaster, tmp_path, monkeypatch):
    path = tmp_path / "house.ofc"
    path.write_bytes(b"old")

    def full(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(ofc.OnlinefcError, match="No space"):
        forecaster.save(path)
    assert [p.read_bytes() for p in tmp_path.iterdir()] == [b"old"]


def test_any_cut_or_changed_byte_is_refused(forecaster):
    contents = forecaster.to_bytes()
    for place in [*range(40), *np.random.default_rng(0).integers(len(contents), size=100), -1]:
        altered = bytearray(contents)
        altered[place] ^= 1
        for damaged in (contents[:place], bytes(altered)):
            with pytest.raises(ofc.OnlinefcError, match="state file"):
                ofc.Forecaster.from_bytes(damaged)


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        (pickle.dumps({"a": 1}), "not a state file"),
        (b"", "empty"),
        (b"onlinefc" + struct.pack("<II", 3, 0) + bytes(50), "newer version"),
        (None, "Cannot read"),
    ],
)
def test_other_files_are_refused(tmp_path, contents, cause):
    if contents is not None:
        (tmp_path / "x").write_bytes(contents)
    with pytest.raises(ofc.OnlinefcError, match=cause):
        ofc.load(tmp_path / "x")


def arrays_in(document):
    if isinstance(document, dict | list):
        for key in document if isinstance(document, dict) else range(len(document)):
            if isinstance(document[key], np.ndarray):
                yield document, key
            yield from arrays_in(document[key])


@pytest.mark.parametrize("name", ["auto", "kernels", "runs", "resampled"])
def test_an_array_of_the_wrong_shape_or_type_is_refused(name):
    data = release_0_1.saved_data(name)
    model = ofc.auto(data, "load", 2)
    if name != "auto":
        model = ofc.from_toml((release_0_1.FOLDER / f"{name}.toml").read_text())
    forecaster = model.fit(data).forecaster
    # A reading in doubt gives the last snapshot an anchor.
    later = pd.date_range(forecaster.time, periods=9, freq="15min" if name == "resampled" else "h")
    forecaster.update(pd.DataFrame({"load": np.arange(2000.0, 1000, -125)}, later[1:]))
    document = container.unpack(forecaster.to_bytes())[1]
    assert document["snapshots"][1]["anchor"]
    for owner, key in list(arrays_in(document)):
        right = owner[key]
        wrong = [right[None], np.zeros_like(right, "i4" if right.dtype == "f8" else "f8"), None]
        if right.size and key != "latest":
            wrong.append(np.delete(right, 0, axis=0))
        for owner[key] in wrong:
            with pytest.raises(ofc.OnlinefcError, match="damaged"):
                ofc.Forecaster.from_bytes(container.pack(document))
        owner[key] = right
    ofc.Forecaster.from_bytes(container.pack(document)).predict(80)


def test_models_with_other_centres_share_their_shapes_and_keep_their_checks():
    frame = building(100)
    for centre in (1, 2):
        model = ofc.Ensemble("y", {"a": f"structural(Ta, centre=[{centre}], scale=[3])"}, 2)
        document = container.unpack(model.fit(frame).forecaster.to_bytes())[1]
        ofc.Forecaster.from_bytes(container.pack(document))
    (own,) = [x for x in document["snapshots"][1]["state"]["features"].values() if "mean" in x]
    own["mean"] = own["mean"][1:]
    with pytest.raises(ofc.OnlinefcError, match="damaged"):
        ofc.Forecaster.from_bytes(container.pack(document))


@pytest.mark.parametrize("key", ["snapshots", "window", "clock", "seen", "table", "layout"])
@pytest.mark.parametrize("value", [None, [], "x", 1.5, {"y": "x"}])
def test_a_part_of_the_wrong_kind_is_refused(forecaster, key, value):
    document = container.unpack(forecaster.to_bytes())[1] | {key: value}
    with pytest.raises(ofc.OnlinefcError, match="damaged"):
        ofc.Forecaster.from_bytes(container.pack(document))


@pytest.mark.parametrize("name", sorted(n for n, k in TRANSFORMS.items() if k.is_built_in()))
def test_the_state_of_every_transform_has_one_shape(name):
    frame = building(300).rename(columns={"Ta": "x"})
    model = ofc.ForecastModel("y", {"a": TRANSFORMS[name].example, "mu": "one()"}, 2)
    for options in ({}, {"known_ahead": ["x"], "delay": {"y": 3}}):
        forecaster = model.fit(ofc.ForecastData(frame.round(), **options), accept_late=9).forecaster
        ofc.Forecaster.from_bytes(forecaster.to_bytes())
