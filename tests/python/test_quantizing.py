"""inlay.quantize."""

import inlay
import numpy as np
import pytest
from python_models import FASHION, pictures

SAMPLES = pictures(8)


def test_any_iterable_gives_the_same_file(tmp_path):
    kinds = [list(SAMPLES), SAMPLES, iter(SAMPLES), ({"image": image.astype(np.float64)} for image in SAMPLES)]
    for index, samples in enumerate(kinds):
        inlay.quantize(FASHION, tmp_path / f"{index}.inlay", samples)
    assert len({path.read_bytes() for path in tmp_path.iterdir()}) == 1


@pytest.mark.parametrize("mode", ["int8", "int16"])
def test_the_report_has_the_true_error(tmp_path, mode):
    report = inlay.quantize(FASHION, tmp_path / "out.inlay", SAMPLES, mode=mode)
    nets = inlay.Network(tmp_path / "out.inlay"), inlay.Network(FASHION)
    found, exact = (np.array([net.run({"image": image})["scores"] for image in SAMPLES]) for net in nets)
    assert report.error == pytest.approx(np.linalg.norm(found - exact) / np.linalg.norm(exact), rel=0.01)
    assert {layer.dtype for layer in report.layers} == {mode}


def test_a_failure_writes_nothing(tmp_path):
    def broken():
        yield SAMPLES[0]
        raise KeyError("from the caller")

    for samples, error, words in [
        ([], inlay.Error, "no calibration sample"),
        ([SAMPLES[0], SAMPLES[1] * np.nan], inlay.Error, "sample 1.*NaN"),
        ([{"picture": SAMPLES[0]}], inlay.Error, "'image'"),
        (broken(), KeyError, "from the caller"),
    ]:
        with pytest.raises(error, match=words):
            inlay.quantize(FASHION, tmp_path / "out.inlay", samples)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("mode", ["int4", "dynamic"])
def test_weights_alone_need_no_samples(tmp_path, mode):
    report = inlay.quantize_weights(FASHION, tmp_path / "out.inlay", mode=mode)
    assert [layer.layer for layer in report.layers] == ["Dense"]
    assert report.weight_bytes < 0.7 * report.float_weight_bytes
    found, exact = (inlay.Network(model).run({"image": SAMPLES[0]}) for model in (tmp_path / "out.inlay", FASHION))
    np.testing.assert_allclose(found["scores"], exact["scores"], atol=0.1)
