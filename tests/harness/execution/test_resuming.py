import errno
import os
import random
import signal
import time
from pathlib import Path

import pytest

import harness
from harness.execution.evaluation.scoring import Scorer
from harness.results.folder import read_folder

VALIDATED = ("data.split.val=0.3", "train={steps=250, validations=4, select='best', lr=0.05}")


def steps_taken():
    return Path("steps.log").stat().st_size if Path("steps.log").exists() else 0


def same_results(cube, unbroken, out="out"):
    files = [f"models/net/seed-0/{name}" for name in ("weights.safetensors", "curve.csv")]
    same_files = all(Path(out, file).read_bytes() == Path("unbroken", file).read_bytes() for file in files)
    return same_files and cube[["psnr", "ssim"]].equals(unbroken[["psnr", "ssim"]])


@pytest.mark.parametrize(("number", "step"), [(signal.SIGINT, 62), (signal.SIGTERM, 63), (signal.SIGTERM, 250)])
def test_a_signal_leaves_a_checkpoint_from_which_the_run_goes_on_exactly(run, command, monkeypatch, number, step):
    unbroken = run(*VALIDATED, store="other", out="unbroken")
    Path("steps.log").unlink()
    monkeypatch.setenv("SIGNAL", str(int(number)))
    monkeypatch.setenv("SIGNAL_AT", str(step))
    assert (run(*VALIDATED).status == "pending").all()
    assert f"stopped  net, seed 0: checkpoint at step {step} of 250" in command("status").out
    monkeypatch.delenv("SIGNAL_AT")
    assert same_results(run(*VALIDATED), unbroken)
    assert steps_taken() == 250


def test_max_minutes_stops_with_a_checkpoint_and_status_3(command, stored):
    arguments = "run", "suite.toml", "--plugin", "trouble.py", "--set", "train.steps=100000000"
    ended = command(*arguments, "--max-minutes", 0.1)
    assert (ended.status, len(stored("checkpoints"))) == (3, 1)
    assert "not finished" in ended.out


def test_killed_at_random_moments_it_ends_as_an_unbroken_run(run, start):
    """Set HARNESS_TEST_KILLS for a longer trial."""
    kills, chance = int(os.environ.get("HARNESS_TEST_KILLS", 3)), random.Random(0)
    recipe = "data.split.val=0.3", f"train={{steps={20 * kills}, select='best', lr=0.05}}", "seeds=[0, 1]"
    unbroken = run(*recipe, store="other", out="unbroken")
    for _ in range(kills):
        before = steps_taken()
        process = start(*(f"--set={it}" for it in recipe), HARNESS_CHECKPOINT_SECONDS="0", STEP_SECONDS="0.005")
        while steps_taken() == before and process.poll() is None:
            time.sleep(0.01)
        time.sleep(chance.uniform(0, 0.4))
        process.kill()
        process.wait()
    assert same_results(run(*recipe), unbroken)
    assert not Path("results/store/damaged").exists()


def test_a_full_disk_keeps_the_last_checkpoint(run, command, monkeypatch):
    unbroken, write = run(store="other", out="unbroken"), Path.write_bytes

    def fill_disk(path, content):
        if path.parent.name == "checkpoints" and steps_taken() >= 6 + 4:
            write(path, content[:100])
            raise OSError(errno.ENOSPC, "No space left on device", str(path))
        return write(path, content)

    with monkeypatch.context() as patch:
        patch.setenv("HARNESS_CHECKPOINT_SECONDS", "0")
        patch.setattr(Path, "write_bytes", fill_disk)
        ended = command("run", "suite.toml", "--plugin", "trouble.py")
    assert ended.status == 1
    assert "No space left on device" in ended.err
    assert "checkpoint at step 3 of 6" in command("status").out
    assert same_results(run(), unbroken)


@pytest.mark.parametrize("kind", ["trainings", "evaluations", "surveys"])
@pytest.mark.parametrize(
    "damage", [lambda old: old[:-9], lambda old: old[:-9] + bytes([old[-9] ^ 1]) + old[-8:], lambda old: b""]
)
def test_a_damaged_file_is_named_set_aside_and_redone(run, caplog, kind, damage):
    unbroken = run(out="unbroken")
    path = min(Path("results/store", kind).iterdir())
    path.write_bytes(damage(path.read_bytes()))
    assert same_results(run(), unbroken)
    assert f"{path.name} is damaged" in caplog.text
    assert Path(f"results/store/damaged/{kind}-{path.name}").exists()


def test_two_commands_on_one_folder_do_no_work_twice(start):
    processes = [start("--set=seeds=[0, 1, 2]", STEP_SECONDS="0.1") for _ in range(2)]
    assert [process.wait() for process in processes] == [0, 0]
    assert steps_taken() == 3 * 6
    assert (harness.load_results("out").status == "done").all()


def test_scoring_that_stops_and_goes_on_gives_the_gallery_of_an_unbroken_run(run, write_photos, monkeypatch):
    def gallery(folder):
        return [(it.image, it.worst, it.arrays()["output"].tobytes()) for it in read_folder(Path(folder)).previews]

    write_photos("test", 9)
    run(store="other", out="unbroken", only=["identity"])
    score, scored = Scorer.score, []

    def stop_after_three(scorer, image):
        scored.append(image)
        if len(scored) % 3 == 0:
            signal.raise_signal(signal.SIGTERM)
        return score(scorer, image)

    monkeypatch.setattr(Scorer, "score", stop_after_three)
    assert [run(only=["identity"]).status.item() for _ in range(3)] == ["pending", "pending", "done"]
    assert (gallery("out"), len(scored)) == (gallery("unbroken"), 9)
