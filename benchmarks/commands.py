"""Times the commands on small and large input, each in a process of its own.

HARNESS_DATA=… python benchmarks/commands.py [PART …]
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np

DATA = Path(os.environ.get("HARNESS_DATA", "")).resolve()
TINY_SUITE = """
task = "denoising"
profile_size = [16, 16]
data = { train = { name = "folder", path = "train" }, test = { name = "folder", path = "test" } }
train = { steps = 1, batch = 1, crop = 8 }
models.dncnn = { depth = 2, width = 1 }
"""
PLAIN_SCORING = """
import sys, time, numpy as np, torch
from pathlib import Path
from skimage import io, metrics
data = Path(sys.argv[1])
layers = [torch.nn.Conv2d(a, b, 3, padding=1) for a, b in zip([1] + [64] * 16, [64] * 16 + [1])]
net = torch.nn.Sequential(*[part for layer in layers for part in (layer, torch.nn.ReLU(True))][:-1])
net.load_state_dict({k[6:]: v for k, v in torch.load(data / "weights/dncnn_25.pth").items()})
began, scores = time.perf_counter(), []
for path in sorted((data / "bsd68").iterdir()):
    clean = io.imread(path) / 255
    noisy = torch.from_numpy(clean + np.random.randn(*clean.shape) * 25 / 255).float()[None, None]
    with torch.no_grad():
        output = ((noisy - net(noisy))[0, 0].clamp(0, 1) * 255).round().double().numpy() / 255
    scores.append((metrics.peak_signal_noise_ratio(clean, output, data_range=1), metrics.structural_similarity(
        clean, output, data_range=1, gaussian_weights=True, sigma=1.5, use_sample_covariance=False)))
print(time.perf_counter() - began)
"""


def harness(*arguments, title=None):
    """Seconds of the wall clock, and peak resident memory in GB."""
    began = time.perf_counter()
    process = subprocess.Popen([sys.executable, "-m", "harness", *map(str, arguments)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    seconds, memory = time.perf_counter() - began, usage.ru_maxrss * 1024 / 1e9
    if status:
        sys.exit(f"harness {arguments} failed")
    if title:
        print(f"{title:58} {seconds:7.2f} s {memory:5.2f} GB", flush=True)
    return seconds


def write_images(folder, count, height, width):
    Path(folder).mkdir(exist_ok=True)
    random = np.random.default_rng(list(folder.encode()))
    for index in range(count):
        smooth = cv2.resize(random.uniform(60, 200, (height // 8 + 1, width // 8 + 1)), (width, height))
        cv2.imwrite(f"{folder}/{index}.png", random.normal(smooth, 10).clip(0, 255).astype(np.uint8))


def start_up():
    harness("--help", title="--help")
    harness("list", title="list")
    harness("run", "quickstart", "--budget=smoke", "--out=small", title="run, at the smoke budget")
    harness("run", "quickstart", "--budget=smoke", "--out=small", title="the same again")
    harness("report", "small", title="report on it")


def time_predictions(name, model):
    write_images("many", 1000, 32, 32)
    harness("predict", model, "many", "--out=p", title=f"predict, {name}, 1,000 files of 32×32")
    per_pixel = []
    start = harness("predict", model, "many/0.png", "--out=p", title=f"predict, {name}, one file of 32×32")
    for count, side in ((8, 512), (1, 4096)):
        write_images(str(side), count, side, side)
        seconds = harness("predict", model, side, "--out=p", title=f"predict, {name}, {count} of {side}×{side}")
        per_pixel.append((seconds - start) / (count * side**2))
    print(f"Time per pixel at 4096×4096, start-up aside: {per_pixel[1] / per_pixel[0]:.2f} times that at 512×512")


def predicting():
    for name in ("identity", "frame_gain_25"):
        time_predictions(name, name)


def predicting_m6():
    harness("run", "tiny.toml", "--set=models.m6={}", "--only=m6", "--out=trained")
    time_predictions("M6", "trained/models/m6/seed-0")


def scaling():
    for runs in (20, 200, 2000):
        rates = [round(1e-4 * (n + 1), 6) for n in range(runs // 10)]
        suite = "tiny.toml", f"--set=seeds={list(range(10))}", f'--set=sweep."train.lr"={rates}', f"--store={runs}"
        harness("status", *suite, title=f"status, which plans {runs:,} runs")
        harness("run", *suite, f"--out=out{runs}", title=f"run, {runs:,} runs of one step")
    harness("run", *suite, f"--out=out{runs}", title="the same again")
    for count in (68, 680):
        write_images(f"test{count}", count, 321, 481)
        harness("run", "tiny.toml", f"--set=data.test.path=test{count}", title=f"run, {count} test images of 481×321")


def real_data():
    for title in ("status, which opens 2,750 ISIC images and masks", "the same again"):
        harness("status", "isic2017_256", "--only=m6", title=title)
    scoring = "run", "bsd68_sigma25", "--only=dncnn"
    start = harness(*scoring, "--set=data.limit.test=1", "--store=one")
    ours = (harness(*scoring, title="run, DnCNN on BSD68") - start) * 68 / 67
    plain = float(subprocess.check_output([sys.executable, "-c", PLAIN_SCORING, DATA]))
    print(f"Start-up aside: {ours:.1f} s, and a plain loop with scikit-image {plain:.1f} s ({plain / ours:.2f} times)")


PARTS = {part.__name__: part for part in (start_up, predicting, predicting_m6, scaling, real_data)}

if __name__ == "__main__":
    chosen = sys.argv[1:] or [name for name in PARTS if name != "real_data" or "HARNESS_DATA" in os.environ]
    if not PARTS.keys() >= set(chosen):
        sys.exit(f"The parts are {', '.join(PARTS)}.")
    os.environ |= {"HARNESS_DATA": str(DATA), "HARNESS_STORE": ""}
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        write_images("train", 2, 12, 12)
        write_images("test", 2, 12, 12)
        Path("tiny.toml").write_text(TINY_SUITE)
        for name in chosen:
            PARTS[name]()
