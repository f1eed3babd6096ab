import json
import tomllib
from pathlib import Path

import pytest
import torch
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import harness
from harness.plan.request import make_request
from harness.registry.overlay import merged
from harness.suite.files import shipped_suites
from harness.suite.loading import load_suite

REGISTRY = harness.Registry()
seeded = settings(derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck))


def load(path, *overrides, **options):
    return make_request(path, torch.device("cpu"), overrides=overrides, **options).suite(REGISTRY)


def keys(path):
    return [run.key for run in make_request(path, torch.device("cpu")).plan().runs]


def test_all_mistakes_are_named_at_once(command, tiny_suite):
    text = tiny_suite.read_text().replace("sigma", "sigam").replace("steps = 6", 'steps = "many"\nseeds = [1]')
    tiny_suite.write_text(f'titel = "x"\n{text}\n[models.m6]\nencoder = {{ J = 0 }}\nlr = 1\n[models.dncn]')
    ended = command("run", tiny_suite)
    assert ended.status == 2
    assert all("suite.toml: " in line for line in ended.err.splitlines())
    for expected in (
        "titel: unknown key. Did you mean 'title'?",
        "task.sigam: unknown key. Did you mean 'sigma'?",
        "train.steps = 'many': should be a valid integer",
        "train.seeds: unknown key. It belongs at the top",
        "models.m6.encoder.J = 0: should be greater than or equal to 1",
        "models.m6.lr: unknown key. It belongs in [train]",
        "there is no model named 'dncn'. Did you mean 'dncnn'?",
    ):
        assert expected in ended.err
    assert not Path("results").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--set", "data.test.path=nowhere"], "nowhere"),
        (["--data", "nowhere"], "nowhere"),
        (["--set", "data.test=bsd68"], "bsd68/test001.png"),
        (["--only", "nett"], "Did you mean 'net'"),
        (["--budget", "quick"], "there is no budget 'quick'"),
        (["--set", "baseline=x"], "baseline: there is no model 'x'"),
        (["--set", "seeds=[1, 1]"], "listed twice"),
        (["--set", "train.steps=true"], "should be a number"),
        (["--set", "train.lr=nan"], "finite"),
        (["--set", "train.patience=2"], "needs validation images"),
        (["--set", "train.loss={l1=0}"], "weight above 0"),
        (["--set", "steps"], "KEY=VALUE"),
        (["--set", "budget.big.train.stepz=1"], "--budget chooses one"),
        (["--set", 'sweep."data.test"=["set12"]'], "a sweep can vary"),
        (["--set", 'metrics=["dice"]'], "dice cannot score this task"),
        (["--set", "data.test.path=train"], "also a training or validation image"),
        (["--set", 'data.val={name="folder", path="test"}'], "also a training or validation image"),
        (["--set", "models.m6.encoder={J=6, L=32}"], "the limit is"),
        (
            ["--set", f"seeds={list(range(400))}", "--set", f'sweep."train.steps"={list(range(1, 400))}'],
            "limit is 100,000",
        ),
        (["--device", "tpu"], "should be cpu, cuda"),
        (["--out", "suite.toml/x"], "cannot write"),
        (["--store", "suite.toml"], "cannot write"),
        (["--jobs", "0"], "--jobs 0"),
    ],
)
def test_bad_input_ends_with_status_2_before_any_work(command, tiny_suite, stored, arguments, message):
    ended = command("run", tiny_suite, *arguments)
    assert (ended.status, stored("trainings")) == (2, {})
    assert message in ended.err


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("= 25", "= 25.0").replace("steps = 6", "steps = 6.0").encode(),
        lambda text: text.replace('{ name = "denoising", sigma = 25 }', '"denoising"').encode(),
        lambda text: text.replace("steps = 6", "epochs = 2").encode(),
        lambda text: text.replace("steps = 6", 'steps = 6\nloss = "l1"\nlr = 0.001').encode(),
        lambda text: f'title = "Débruitage" # é\n{text}'.replace('path = "test"', 'path = "./test/"').encode(),
    ],
)
def test_other_ways_to_save_a_suite_give_the_same_plan(tiny_suite, saved):
    Path("other.toml").write_bytes(saved(tiny_suite.read_text()))
    assert keys("other.toml") == keys(tiny_suite)


def test_paths_are_relative_to_the_suite_but_to_the_working_folder_in_set(tiny_suite):
    expected = keys(tiny_suite)
    (folder := Path("mes données")).mkdir()
    for name in ("train", "test", "suite.toml"):
        Path(name).rename(folder / name)
    assert keys(folder / "suite.toml") == expected
    (test,) = load(folder / "suite.toml", "data.test.path=here").settings[0].data.sets["test"]
    assert test.options["path"] == Path("here").resolve()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("title = 'é'".encode("cp1252"), "not UTF-8"),
        ("a = 1".encode("utf-16"), "not UTF-8"),
        ("a = 1\nb =\u00a02".encode(), r"line 2.*'b =.xa02'"),
        (rb'p = "C:\data"', "single quotes"),
    ],
)
def test_a_file_that_cannot_be_read_names_the_cause(content, message):
    Path("bad.toml").write_bytes(content)
    with pytest.raises(harness.InputError, match=message):
        load("bad.toml")


def test_a_typo_in_another_budget_is_found_too(tiny_suite):
    tiny_suite.write_text(tiny_suite.read_text() + "[budget.big]\ntrain.stepz = 1")
    with pytest.raises(harness.InputError, match=r"with the budget big: train\.stepz"):
        load(tiny_suite)


def test_overlays():
    assert merged({"a": {"x": 1, "y": 2}}, {"a": {"y": 3}}) == {"a": {"x": 1, "y": 3}}
    assert merged({"name": "a", "x": 1}, "b") == "b"
    assert merged("a", {"x": 1}) == {"name": "a", "x": 1}
    assert merged({"loss": {"l1": 1}, "steps": 5}, {"loss": {"l2": 1}, "epochs": 1}) == {"loss": {"l2": 1}, "epochs": 1}


def test_the_default_budget_is_quick_on_a_cpu_and_full_on_a_gpu():
    assert make_request("bsd68_sigma25", torch.device("cpu")).budget == "quick"
    assert make_request("bsd68_sigma25", torch.device("cuda")).budget == "full"


def test_set_beats_the_budget_and_ends_a_sweep(tiny_suite):
    tiny_suite.write_text(tiny_suite.read_text() + "[sweep]\ntrain.lr = [0.1, 0.2]\n[budget.quick]\ntrain.steps = 9")
    assert load(tiny_suite).sweep == {"train.lr": [0.1, 0.2]}
    (setting,) = load(tiny_suite, "train.lr=0.5", "train.steps=3").settings
    assert (setting.models["net"].recipe.train.lr, setting.models["net"].recipe.train.steps) == (0.5, 3)


def test_the_schema_accepts_the_shipped_suites_and_refuses_a_typo(command):
    import jsonschema

    validator = jsonschema.Draft7Validator(json.loads(command("schema").out))
    for path in shipped_suites().values():
        validator.validate(tomllib.loads(path.read_text("utf-8")))
    assert not validator.is_valid({"task": {"name": "denoising", "sigam": 25}})
    assert not validator.is_valid({"budget": {"quick": {"train": {"steps": "many"}}}})


PATHS = """
task task.sigma task.name task.train_sigma data data.train data.test data.test.path data.val data.folds data.split
data.split.test data.limit data.limit.test train train.loss train.loss.l1 train.epochs train.fraction train.crop
models models.net models.net.name models.net.train models.net.weights models.m6.encoder models.m6.skip.shuffle seeds
metrics baseline perturbations sweep sweep.train.lr sweep.task.sigma sweep.models.net.width reported reported.x
budget budget.quick leave_out title profile_size
""".split()  # noqa: SIM905
WORDS = st.sampled_from(
    ["name", "m6", "l1", "psnr", "folder", "noise", "train", "test", "net", "weight", "", "~x", "a\0"]
)
SCALARS = st.booleans() | st.integers(-2, 4) | st.integers() | st.floats() | st.dates() | st.text(max_size=5) | WORDS
VALUES = st.recursive(
    SCALARS, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=3), max_leaves=5
)


def plan_or_error(make):
    try:
        assert make()
    except harness.InputError as error:
        assert all(error.problems)


@settings(seeded, max_examples=600)
@given(st.lists(st.tuples(st.sampled_from(PATHS), VALUES), min_size=1, max_size=2))
def test_any_value_under_any_key_gives_a_plan_or_a_clear_error(tiny_suite, changes):
    from harness.plan.planning import make_plan
    from harness.plan.probing import Prober
    from harness.store.store import Store

    overrides = [(path.split("."), value) for path, value in changes]
    prober = Prober(REGISTRY, harness.DataFiles(), Store(), lambda rehearsal: None)

    def plan():
        suite = load_suite(tiny_suite.resolve(), tomllib.loads(tiny_suite.read_text()), REGISTRY, "full", overrides)
        return [run.key for run in make_plan(suite, prober, "float32").runs]

    plan_or_error(plan)


@settings(seeded, max_examples=300)
@given(st.text() | st.builds("{}={}".format, st.sampled_from(PATHS), st.text("[]{}=,.\"'\n 019aeinf-")))
def test_any_text_in_set_gives_a_suite_or_a_clear_error(tiny_suite, text):
    plan_or_error(lambda: load(tiny_suite, text))


@settings(seeded, max_examples=200)
@given(st.integers(0, 300), st.integers(0, 20), st.binary(max_size=4))
def test_any_damage_to_the_file_gives_a_suite_or_a_clear_error(tiny_suite, start, length, inserted):
    content = tiny_suite.read_bytes()
    Path("damaged.toml").write_bytes(content[:start] + inserted + content[start + length :])
    plan_or_error(lambda: load("damaged.toml"))
