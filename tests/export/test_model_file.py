import dataclasses
import io
import json
import zipfile

import numpy as np
import pytest
from export.plain_models import blobs, model_of, pulse_model

from kentroid.export.archive import MAX_UNPACKED_GROWTH
from kentroid.export.model_file import load_saved, save_model


@pytest.fixture
def path(tmp_path):
    save_model(pulse_model(), tmp_path / "model.npz")
    return tmp_path / "model.npz"


def assert_same(found, expected):
    np.testing.assert_equal(dataclasses.asdict(found), dataclasses.asdict(expected))


def rewrite(path, **changes):
    """Change arrays, `fields` of the description or those of each `column`; None removes an array."""
    with np.load(path) as archive:
        arrays = dict(archive)
    description = json.loads(arrays["kentroid"].item())
    description |= {name: changes.pop(name) for name in list(changes) if name in description}
    description |= changes.pop("fields", {})
    for record in description["columns"] or () if "column" in changes else ():
        record |= changes["column"]
    changes.pop("column", None)
    arrays |= {"kentroid": json.dumps(description).encode(), **changes}
    np.savez(path, **{name: array for name, array in arrays.items() if array is not None})


@pytest.mark.parametrize(
    ("model", "estimator"),
    [
        (pulse_model(columns=("频率", "", "a\0")), "KMeans"),
        (pulse_model("manhattan"), "KMedoids"),
        (model_of(*blobs(9, [[1.0]], 1)), "KMeans"),
    ],
)
def test_a_model_comes_back_bit_for_bit(tmp_path, model, estimator):
    save_model(model, tmp_path / "no suffix")
    saved = load_saved(tmp_path / "no suffix")
    assert_same(saved.model, model)
    assert saved.estimator == estimator
    assert saved.feature_names == (model.preparation and model.preparation.columns)


def test_parameters_that_are_data_come_back(path):
    data = {"a": None, "b": np.int64(3), "c": "auto", "d": range(2, 9), "init": [[1.0, 2.0]], "e": True}
    save_model(pulse_model(), path, parameters=data | {"f": print, "g": np.random.RandomState(0)})
    np.testing.assert_equal(load_saved(path).parameters, data)


def test_one_model_gives_one_file(path, tmp_path):
    save_model(load_saved(path).model, tmp_path / "again.npz")
    assert (tmp_path / "again.npz").read_bytes() == path.read_bytes()


def test_other_byte_orders_layouts_and_compression_load(path):
    model = load_saved(path).model
    rewrite(path, centers=np.asfortranarray(model.centers.astype(">f8")))
    with np.load(path) as archive:
        arrays = dict(archive)
    np.savez_compressed(path, **arrays)
    assert_same(load_saved(path).model, model)
    assert load_saved(path).model.centers.flags.carray


def test_a_truncated_file_is_refused(path):
    content = path.read_bytes()
    for length in range(0, len(content), 41):
        path.write_bytes(content[:length])
        with pytest.raises(ValueError, match=r"model\.npz as a kentroid model: it is (empty|cut short)"):
            load_saved(path)


def test_a_damaged_byte_never_gives_another_model(path):
    content, model = path.read_bytes(), load_saved(path).model
    directory = content.index(b"PK\x01\x02")
    for at in [*range(0, directory, 17), *range(directory, len(content), 3)]:
        path.write_bytes(content[:at] + bytes([content[at] ^ 0xFF]) + content[at + 1 :])
        try:
            found = load_saved(path).model
        except ValueError:
            continue
        assert_same(found, model)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"format": 3, "centers": None}, "format 3, from a newer kentroid.*Upgrade"),
        ({"format": "1"}, "format is missing or damaged"),
        ({"kentroid": None}, "kentroid did not write"),
        ({"kentroid": b"[" * 100_000}, "description is damaged"),
        ({"estimator": "os.system"}, "estimator 'os.system' is unknown"),
        ({"estimator": "KMedoids", "kind": "medoid"}, "'medoid_indices' is missing"),
        (
            {
                "estimator": "KMedoids",
                "kind": "medoid",
                "metric": "precomputed",
                "medoid_indices": [0, 1, 4],
            },
            "lie outside",
        ),
        ({"metric": "precomputed"}, "KMeans has no metric"),
        ({"centers": np.array([{}], dtype=object)}, "pickled"),
        ({"centers": np.full((3, 4), np.nan)}, "not finite"),
        ({"centers": np.full((3, 4), 1e200)}, "too large"),
        ({"centers": np.ones((3, 5))}, "4 features, but its centers have 5"),
        ({"centers": np.ones((0, 4))}, "shape"),
        ({"centers": np.full((3, 4), "1")}, "type"),
        ({"sizes": np.ones(2, int)}, "'sizes' has the shape"),
        ({"weights": np.zeros(3)}, "no weight"),
        ({"inertias": -np.ones(3)}, "negative"),
        ({"trim_threshold": np.nan}, "not a distance"),
        ({"feature_names": [1, 2, 3], "columns": None}, "not all text"),
        ({"column": {"name": None}}, "name is missing"),
        ({"parameters": {"n_clusters": [1]}}, "'n_clusters' is damaged"),
        ({"column": {"scale": 0.0}}, "scales positive"),
        ({"column": {"fill": 0.0}}, "fill is not above 0"),
        ({"column": {"transform": None}}, "transform is missing"),
        ({"columns": [1]}, "columns are damaged"),
        ({"column": {"spelling": {"unit": 5}}}, "unit is missing or damaged"),
        ({"kind": "linked"}, "kind 'linked' is unknown.*Upgrade"),
        ({"colours": np.ones(3)}, "entry 'colours' is unknown"),
        ({"prices": np.ones(3)}, "only untrimmed means can have prices"),
        ({"prices": -np.ones(3)}, "prices are negative"),
        ({"fields": {"mascots": ["a", "b", "c"]}}, "field 'mascots' is unknown"),
        ({"column": {"kind": "colour"}}, "column kind 'colour' is unknown"),
        ({"column": {"transform": "rank"}}, "column transform 'rank' is unknown"),
        ({"column": {"weight": 2.0}}, "column field 'weight' is unknown"),
        ({"column": {"spelling": {"locale": "de"}}}, "spelling field 'locale' is unknown"),
    ],
)
def test_an_inconsistent_file_is_refused(path, changes, message):
    rewrite(path, **changes)
    with pytest.raises(ValueError, match=message):
        load_saved(path)


def test_foreign_files_are_refused(path):
    path.write_text("x,y\n1,2\n")
    with pytest.raises(ValueError, match=r"not an \.npz archive"):
        load_saved(path)
    with zipfile.ZipFile(path, "w") as workbook:
        workbook.writestr("xl/workbook.xml", "<workbook/>")
    with pytest.raises(ValueError, match="not an array"):
        load_saved(path)


def test_a_claimed_size_is_not_allocated(path):
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, {"descr": "<f8", "fortran_order": False, "shape": (10**12,)})
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("centers.npy", header.getvalue())
    with pytest.raises(ValueError, match="cut short or damaged"):
        load_saved(path)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("centers.npy", b"")
        archive.getinfo("centers.npy").file_size = 2 * MAX_UNPACKED_GROWTH
    with pytest.raises(ValueError, match="unpacking would add more than 256 MB"):
        load_saved(path)
