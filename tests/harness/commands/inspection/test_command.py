from pathlib import Path


def test_the_command_draws_the_chosen_encoder_or_says_why_not(command, write_photos):
    write_photos("in", 1)
    drawn = command("inspect", "in/0.png", "--out", "out", "--set", "J=1", "--set", "L=2")
    assert drawn.status == 0
    assert {Path(line) for line in drawn.out.splitlines()} == set(Path("out").iterdir()) > {Path("out/phase.png")}
    refused = command("inspect", "in/0.png", "--out", "out", "--encoder", "stationary_wavelet")
    assert refused.status == 2
    assert "real bands" in refused.err


def test_the_command_draws_a_models_gain_maps_or_says_why_not(command, write_photos):
    write_photos("in", 1)
    drawn = command("inspect", "in/0.png", "--out", "out", "--model", "frame_gain_25")
    assert (drawn.status, list(Path("out").iterdir())) == (0, [Path("out/gains.png")])
    refused = command("inspect", "in/0.png", "--out", "out", "--model", "identity")
    assert refused.status == 2
    assert "no gain maps" in refused.err
