"""The header as a file: its names, its comments, and the compilers that must accept it."""

import re
from dataclasses import replace

import numpy as np
import pytest
from export.c_program import STRICT, Program, needs, run
from export.plain_models import blobs, model_of, pulse_model

from kentroid.export.c_header import MAX_CENTER_VALUES, write_header
from kentroid.model.learning import learn_preparation

CORTEX_M4 = ["-mcpu=cortex-m4", "-mthumb", "-mfloat-abi=hard", "-mfpu=fpv4-sp-d16", "-Os"]


def plain_model(offset=0.0):
    return model_of(*blobs(40, [[offset, 0], [offset + 9, 9]], 1))


@needs("gcc", "g++")
@pytest.mark.parametrize("compiler", [["gcc", "-std=c99", "-O2"], ["g++", "-std=c++11", "-x", "c++"]])
def test_several_models_link_together_from_several_files(tmp_path, compiler):
    write_header(pulse_model(), tmp_path / "radar.h")
    write_header(pulse_model("cosine"), tmp_path / "2nd model.h", precision="double")
    write_header(pulse_model("manhattan"), tmp_path / "any.h", prefix="Taxi")
    includes = '#include "radar.h"\n#include "2nd model.h"\n#include "any.h"\n#include "radar.h"\n'
    (tmp_path / "unused.c").write_text(includes)
    (tmp_path / "other.c").write_text(includes + "int other(void) { return radar_self_test(); }\n")
    (tmp_path / "main.c").write_text(
        includes + "int other(void);\n"
        "int main(void) { return other() + model_2nd_model_self_test() + Taxi_self_test(); }\n"
    )
    run(*compiler, *STRICT, "main.c", "other.c", "unused.c", "-lm", cwd=tmp_path)
    run(tmp_path / "a.out")


@needs("gcc")
def test_two_models_with_one_prefix_clash_loudly(tmp_path):
    write_header(plain_model(), tmp_path / "a.h", prefix="m")
    write_header(plain_model(1), tmp_path / "b.h", prefix="m")
    with pytest.raises(AssertionError, match="redefinition"):
        run("gcc", "-fsyntax-only", "-xc", "-", data=b'#include "a.h"\n#include "b.h"\n', cwd=tmp_path)


@needs("gcc")
def test_fast_math_is_refused(tmp_path):
    write_header(plain_model(), tmp_path / "m.h")
    with pytest.raises(AssertionError, match="-fno-fast-math"):
        run("gcc", "-Ofast", "-fsyntax-only", tmp_path / "m.h")


@needs("gcc")
def test_the_self_test_notices_a_changed_constant(tmp_path):
    header = tmp_path / "m.h"
    write_header(pulse_model(), header)
    header.write_text(header.read_text().replace("57.29578f", "57.2f"))
    main = b'#include "m.h"\nint main(void) { return m_self_test() == 0; }\n'
    run("gcc", "-xc", "-", "-lm", data=main, cwd=tmp_path)
    run(tmp_path / "a.out")


def random_model(seed):
    rng = np.random.default_rng(seed)
    k, d = rng.integers(1, 12), rng.integers(2, 7)
    raw, groups = blobs(k * rng.choice([1, 2, 30]), rng.normal(0, 10 ** rng.uniform(0, 4), (k, d)), 1, seed)
    raw = (raw + rng.choice([0, 1e3, 1e6, 1e9], d)) * rng.choice([1e-20, 1e-3, 1, 1, 1, 1e3, 1e20])
    names, kinds = np.array(list("abcdef"[:d])), rng.integers(0, 4, d)
    raw[:, kinds == 0] = np.abs(raw[:, kinds == 0])
    raw[:, kinds == 1] %= 360
    scale = rng.choice(["standard", "none"])
    preparation = learn_preparation(raw, names, scale=scale, log=names[kinds == 0], angle=names[kinds == 1])
    metric = rng.choice(["euclidean", "manhattan", "cosine"] if k > 1 else ["euclidean"])
    return model_of(raw, groups, metric, rng.choice([0, 0.1]), preparation if seed % 3 else None)


@needs("gcc")
@pytest.mark.filterwarnings("error")
def test_the_self_test_raises_no_false_alarm(tmp_path):
    seeds = range(40)
    types = {write_header(random_model(seed), tmp_path / f"m{seed}.h") for seed in seeds}
    assert types == {"float", "double"}
    source = "#include <stdio.h>\n" + "".join(f'#include "m{seed}.h"\n' for seed in seeds)
    calls = "".join(f'if (m{seed}_self_test()) puts("{seed}");' for seed in seeds)
    run(
        "gcc", *STRICT, "-xc", "-", "-lm", data=f"{source}int main(void) {{ {calls} }}".encode(), cwd=tmp_path
    )
    assert run(tmp_path / "a.out").split() == []


def test_the_self_test_covers_each_outcome(tmp_path):
    write_header(pulse_model(), tmp_path / "m.h")
    cases = (tmp_path / "m.h").read_text().partition("cases[] =")[2]
    outcomes = set(re.findall(r"\{ (-?\d+), ([01]),", cases))
    assert outcomes >= {("0", "0"), ("1", "0"), ("2", "0"), ("-1", "1"), ("-2", "1")}


@needs("gcc")
def test_column_names_stay_inert(tmp_path):
    names = ("*/ #error out /* //", "a*\\\n/ ??/\n#error line\\", "频率 {{ 7*7 }} \u202e \0 \ud800 /*/ ???/")
    Program(pulse_model(columns=names), tmp_path).predict(np.empty((0, 3)))
    assert "频率 {{ 7*7 }}" in (tmp_path / "m.h").read_text(encoding="utf-8")
    Program(plain_model(), tmp_path, feature_names=names[:2]).predict(np.empty((0, 2)))


@needs("arm-none-eabi-gcc")
def test_on_a_cortex_m4_it_needs_no_ram_heap_or_double(tmp_path):
    write_header(pulse_model(), tmp_path / "m.h")
    source = (
        b'#include "m.h"\nint test(void) { return m_self_test(); }\nint fit(m_job *j) { return m_fit(j); }\n'
    )
    run(
        "arm-none-eabi-gcc",
        "-std=c99",
        *STRICT,
        *CORTEX_M4,
        "-xc",
        "-",
        "-c",
        "-o",
        "m.o",
        data=source,
        cwd=tmp_path,
    )
    needed = set(run("arm-none-eabi-nm", "-u", "-j", tmp_path / "m.o").decode().split())
    assert needed <= {"sqrtf", "logf", "sinf", "cosf", "fmodf", "memset", "memcpy"}
    text, data, bss = map(int, run("arm-none-eabi-size", tmp_path / "m.o").split()[6:9])
    assert text < 4096
    assert data == bss == 0


def test_file_names_in_other_scripts_get_prefixes_of_their_own(tmp_path):
    prefixes = set()
    for name in ("雷达.h", "声纳.h"):
        write_header(plain_model(), tmp_path / name)
        prefixes |= set(re.findall(r"typedef float (\w+)_real", (tmp_path / name).read_text()))
    assert len(prefixes) == 2


def test_float_can_be_insisted_on(tmp_path):
    assert write_header(plain_model(1.7e9), tmp_path / "m.h") == "double"
    assert "Float was not used because" in (tmp_path / "m.h").read_text()
    assert write_header(plain_model(1.7e9), tmp_path / "m.h", precision="float") == "float"


@pytest.mark.parametrize(
    ("changes", "options", "message"),
    [
        ({}, {"prefix": "a b"}, "prefix must be"),
        ({}, {"prefix": "a\n"}, "prefix must be"),
        ({}, {"precision": "half"}, "precision must be"),
        ({"metric": "precomputed"}, {}, "precomputed"),
        ({"centers": np.eye(2) * 1e40}, {"precision": "float"}, "too large or too small"),
        ({"centers": np.broadcast_to(0.0, (2, MAX_CENTER_VALUES))}, {}, "a C header takes"),
    ],
)
def test_refusals_write_nothing(tmp_path, changes, options, message):
    with pytest.raises(ValueError, match=message):
        write_header(replace(plain_model(), **changes), tmp_path / "m.h", **options)
    assert not list(tmp_path.iterdir())


@needs("gcc")
@pytest.mark.parametrize("precision", ["float", "double"])
@pytest.mark.parametrize(
    ("flags", "fails"),
    [
        ("-O3 -ffp-contract=fast", 0),
        ("-O0 -funsafe-math-optimizations", 1),
        ("-O2 -funsafe-math-optimizations -U__ASSOCIATIVE_MATH__", 1),  # as a compiler that does not say so
    ],
)
def test_the_self_test_fails_if_sums_may_be_reordered(tmp_path, precision, flags, fails):
    write_header(plain_model(), tmp_path / "m.h", precision=precision)
    main = f'#include "m.h"\nint main(void) {{ return (m_self_test() > 0) != {fails}; }}\n'
    run("gcc", *flags.split(), "-xc", "-", "-lm", data=main.encode(), cwd=tmp_path)
    run(tmp_path / "a.out")


def test_a_header_is_not_written_under_the_name_of_another_format(tmp_path):
    with pytest.raises(ValueError, match=r"as \.sql"):
        write_header(plain_model(), tmp_path / "m.sql")
    assert not list(tmp_path.iterdir())
